// Any parameter or result against any other. With several objectives it starts with the first two,
// and so shows the Pareto front.

class ScatterView {
  constructor(page) {
    this.page = page;
    this.chart = new DotChart(page, "One quantity against another");
    const settingsOf = (name, label) => ({
      menu: new Menu(page, `scatter.${name}`, label),
      switches: new AxisSwitches(page, `scatter.${name}`),
    });
    this.x = settingsOf("x", "Horizontal axis");
    this.y = settingsOf("y", "Vertical axis");
    const controls = ({ menu, switches }, word) => el("div.options",
      { role: "group", "aria-label": menu.element.title },
      word && el("span.hint", {}, word), menu.element, switches.elements.toReversed());
    this.card = new Card("scatter", "Scatter plot", this.chart.elements);
    this.card.tools.append(controls(this.y), controls(this.x, "against"));
    this.element = this.card.element;
  }

  render({ data, filter, chosen, focus }) {
    const { run, selection } = this.page;
    const signature = signatureOfSettings(selection, "scatter") + this.page.colours.joinsRepeats;
    const { plot } = this.chart;
    const isChanged = data || signature !== this.signature;
    if (!isChanged && !filter) return (chosen || focus) && plot.repaintOverlay();
    if (!isChanged && selection.isDragging) return this.chart.isCrowded || plot.repaint();
    this.signature = signature;

    const quantities = quantitiesOf(run);
    const inGroup = (name) => quantities.filter(({ group }) => group === name);
    const [results, params] = [inGroup("Results"), inGroup("Parameters")];
    const tasks = run.tasks.filter((task) => task.attempts > 0);
    this.element.hidden = tasks.length < 2 || params.length === 0 || results.length === 0;
    if (this.element.hidden) return;

    const varies = ({ read }) => {
      const first = JSON.stringify(read(tasks[0]));
      return tasks.some((task) => JSON.stringify(read(task)) !== first);
    };
    const objectives = results.filter(({ goal }) => goal);
    const across = this.x.menu.show(quantities, objectives[1] ?? params.find(varies) ?? params[0]);
    const up = this.y.menu.show(quantities, results[0]);
    const showsFront = objectives.length === 2 && across !== up && across.goal && up.goal;
    this.draw(this.makeDots(tasks, [across, up]), across, up, showsFront);
  }

  draw(dots, across, up, showsFront) {
    const best = this.page.run.ranked.find((task) => task.isMatch);
    const x = new ScatterAxis(across, dots, this.x.switches, best);
    const y = new ScatterAxis(up, dots, this.y.switches, best);
    for (const dot of dots) {
      dot.x = x.placeOf(dot);
      dot.y = y.placeOf(dot);
      if (dot.tasks) Object.assign(dot, { xSpread: x.spreadOf(dot), ySpread: y.spreadOf(dot) });
    }
    const lines = showsFront ? [frontLine(dots, across.goal, y.axis)] : [];
    this.chart.show(dots, { ...x.axis, hidesGrid: true }, y.axis, lines,
      (dot) => [y.factOf(dot), x.factOf(dot)]);
  }

  // Repeats share a dot, unless an axis tells them apart by more than their results. Those that
  // have not succeeded are left out if any has.
  makeDots(tasks, quantities) {
    if (!this.page.colours.joinsRepeats) return tasks.map((task, i) => dotOf(task, NaN, NaN, i));
    const telling = quantities
      .filter(({ group, key }) => group === "Parameters" || key === "state" || key === "task");
    const groups = new Map();
    for (const task of tasks) {
      const key = JSON.stringify([task.trial, ...telling.map(({ read }) => read(task))]);
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(task);
    }
    return [...groups.values()].map((all, i) => {
      const succeeded = all.filter(({ state }) => state === "succeeded");
      const kept = succeeded.length > 0 ? succeeded : all;
      return Object.assign(dotOf(kept[0], NaN, NaN, i), { tasks: kept.length > 1 ? kept : null });
    });
  }
}

// The line steps so that it encloses what the front dominates.
function frontLine(dots, horizontalGoal, yAxis) {
  const data = dots.filter(({ task }) => task.isOnFront).sort((a, b) => a.x - b.x)
    .map(({ x, y }) => ({ x, y: drawable(yAxis, y) }));
  const stepped = horizontalGoal === "maximize" ? "after" : "before";
  return { data, stepped, borderWidth: 1.2, borderColor: theme.get("muted") };
}
