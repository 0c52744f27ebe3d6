// Any parameter or result against any other. With several objectives it starts with the first two,
// and so shows the Pareto front.

// Where the tasks without a value are, and where the axis then starts, in lengths of the rest.
const NONE_AT = -0.08;
const NONE_END = -0.14;

// The dots of one category are spread over this share of its width.
const JITTER = 0.5;

class ScatterView {
  constructor(page) {
    this.page = page;
    this.chart = new DotChart(page, "One quantity against another");
    [this.x, this.y] = [["x", "Horizontal axis"], ["y", "Vertical axis"]].map(([name, label]) => ({
      menu: new Menu(page, `scatter.${name}`, label),
      switches: new AxisSwitches(page, `scatter.${name}`),
    }));
    const controls = ({ menu, switches }, word) => el("div.options", {},
      word && el("span.hint", {}, word), menu.element, switches.elements.toReversed());
    this.card = new Card("scatter", "Scatter plot", this.chart.elements);
    this.card.tools.append(controls(this.y), controls(this.x, "against"));
    this.element = this.card.element;
  }

  render({ data, filter, settings }) {
    const { run, selection } = this.page;
    const signature = signatureOfSettings(selection, "scatter") + this.page.colours.joinsRepeats;
    if (!data && !filter && !(settings && signature !== this.settings))
      return this.element.hidden || this.chart.plot.repaintOverlay();
    if (!data && selection.isDragging)
      return this.element.hidden || this.chart.dots.length > MAX_ROUND_DOTS || this.chart.plot.repaint();
    this.settings = signature;

    const quantities = quantitiesOf(run);
    const [results, params] = ["Results", "Parameters"].map((name) => quantities.filter(({ group }) => group === name));
    const tasks = [...run.ranked, ...run.tasks.filter((task) => !task.hasValue)]
      .filter((task) => task.attempts > 0);
    this.element.hidden = tasks.length < 2 || params.length === 0 || results.length === 0;
    if (this.element.hidden) return;

    const varies = ({ read }) => {
      const first = JSON.stringify(read(tasks[0]));
      return tasks.some((task) => JSON.stringify(read(task)) !== first);
    };
    const objectives = results.filter(({ goal }) => goal);
    const across = this.x.menu.show(quantities, objectives[1] ?? params.find(varies) ?? params[0]);
    const up = this.y.menu.show(quantities, results[0]);
    const groups = this.groupRepeats(tasks, [across, up]);
    const [x, y] = [[across, this.x], [up, this.y]].map(([quantity, { switches }]) => scatterAxis(quantity, groups, switches));
    const dots = groups.map((group, i) => {
      const dot = dotOf(group[0], x.places[i], y.places[i]);
      dot.facts = () => [y.factOf(i), x.factOf(i)];
      return group.length > 1 ? { ...dot, tasks: group, xSpread: x.spreadOf(i), ySpread: y.spreadOf(i) } : dot;
    });
    const showsFront = objectives.length === 2 && across !== up && across.goal && up.goal;
    this.chart.show(dots, { ...x.axis, hidesGrid: true }, y.axis, showsFront ? [frontLine(dots, across, y.axis)] : []);
  }

  // Returns the tasks of each dot. Repeats share one, unless an axis tells them apart by more than
  // their results. Those that have not succeeded are left out if any has.
  groupRepeats(tasks, quantities) {
    if (!this.page.colours.joinsRepeats) return tasks.map((task) => [task]);
    const telling = quantities.filter(({ group, key }) => group === "Parameters" || key === "state" || key === "task");
    const groups = new Map();
    for (const task of tasks) {
      const key = JSON.stringify([task.trial, ...telling.map(({ read }) => read(task))]);
      if (!groups.get(key)?.push(task)) groups.set(key, [task]);
    }
    return [...groups.values()].map((group) => {
      const succeeded = group.filter(({ state }) => state === "succeeded");
      return succeeded.length > 0 ? succeeded : group;
    });
  }
}

// Returns the `axis` for Plot, the `places` of the groups on it, and functions of a group's index.
function scatterAxis(quantity, groups, switches) {
  const { name, read, format } = quantity;
  const known = (i) => groups[i].map(read).filter((value) => value !== undefined && !Number.isNaN(value));
  const values = groups.map((group, i) => {
    const first = read(group[0]);
    if (group.length === 1) return Number.isNaN(first) ? undefined : first;
    return new Set(known(i)).size > 1 && known(i).every(Number.isFinite) ? average(known(i)) : known(i)[0];
  });
  const isNumeric = values.every((value) => value === undefined || typeof value === "number");
  const { axis, places } = isNumeric ? numberAxis(quantity, groups, values, switches) : categoryAxis(groups, values);
  switches.show([axis]);
  const spell = (value) => clip((format ?? formatAmong(values))(value), 60);
  return {
    axis: { ...axis, title: clip(name, 40) },
    places,
    factOf: (i) => [groups[i].length > 1 && quantity.group === "Results" ? `mean ${name}` : name,
      values[i] === undefined ? "none" : spell(values[i])],
    spreadOf: (i) => extent(isNumeric ? [places[i], ...known(i)] : [places[i]]),
  };
}

function numberAxis({ group, goal, format }, groups, values, switches) {
  const present = values.filter((value) => value !== undefined);
  const matching = values.filter((value, i) => value !== undefined && groups[i].some((task) => task.isMatch));
  const numbers = matching.length > 0 ? matching : present;
  const limit = group === "Results" ? explosionLimit(numbers, numbers[0]) : Infinity;
  const fitted = switches.axisFor(numbers, { limit, goal });
  const { min, max, isLog } = fitted;
  const usual = isLog ? logTicks : format ? timeTicks : numbers.every(Number.isInteger) ? wholeTicks : linearTicks;
  if (present.length === values.length) return { axis: { ...fitted, ticks: usual, label: format }, places: values };

  const at = (share) => (isLog ? min * (max / min) ** share : min + (max - min) * share);
  const none = at(NONE_AT);
  let spell;
  const ticks = (_, __, count) => {
    const numbered = usual(at(0.04), max, count);
    spell = format ?? formatAmong(numbered);
    return [none, ...numbered];
  };
  const label = (value) => (value === none ? "none" : spell(value));

  // A number below the axis must not pass for a missing one.
  const places = values.map((value) => (value === undefined ? none : value < min ? at(2 * NONE_END) : value));
  return { axis: { ...fitted, min: at(NONE_END), ticks, label }, places };
}

function categoryAxis(groups, values) {
  const texts = values.map((value) => (value === undefined ? undefined : formatExactly(value)));
  const levels = [...new Set(texts)].filter((text) => text !== undefined).sort(textOrder);
  if (texts.includes(undefined)) levels.unshift(undefined);
  const indices = new Map(levels.map((text, i) => [text, i]));
  const ticks = (_, __, count) =>
    [...levels.keys()].filter((i) => i % Math.ceil(levels.length / (1.5 * count)) === 0);
  const label = (i) => clip(levels[i] ?? "none", levels.length > 4 ? 10 : 18);
  const jitter = ([{ id }]) => JITTER * (((id * Math.SQRT2) % 1) - 0.5);
  const places = texts.map((text, i) => indices.get(text) + jitter(groups[i]));
  return { axis: { min: -0.5, max: levels.length - 0.5, ticks, label }, places };
}

// The line steps so that it encloses what the front dominates.
function frontLine(dots, across, yAxis) {
  const data = dots.filter(({ task }) => task.isOnFront).sort((a, b) => a.x - b.x)
    .map(({ x, y }) => ({ x, y: drawable(yAxis, y) }));
  const stepped = across.goal === "maximize" ? "after" : "before";
  return { data, stepped, borderWidth: 1.2, borderColor: theme.get("muted") };
}
