// Learning curves. The chosen tasks are in colour, or else the running and the best of those that
// match the filters. Behind them is a grey sample of the others that match.

const LEADING_CURVES = 8;
const MAX_RUNNING_CURVES = 4;
const MAX_BACKGROUND_CURVES = 40;
const MAX_CURVE_TASKS = 300; // with all their repeats
const METRICS_OF_A_JOB = 6;

class CurvesView {
  constructor(page) {
    this.page = page;
    this.grid = new CurveGrid(page, "curves.", (...all) => this.onDrawn(...all));
    this.metrics = new MetricChips(page, "curves.metric");
    this.over = new Menu(page, "curves.over", "Horizontal axis");
    const make = (name, label, title) => new Switch(page, `curves.${name}`, label, title);
    this.together = make("together", "one chart", "Draw the metrics on one chart");
    this.band = make("band", "band", "Draw a trial's repeats as their mean and their range");
    this.alone = make("alone", "only chosen", "Hide the grey curves of the others");
    const oninput = () => page.selection.set("curves.smoothing",
      this.slider.valueAsNumber || null, { isGradual: true });
    this.slider = el("input", { type: "range", min: 0, max: 1, step: 0.05, oninput });
    this.strength = el("span", { "aria-hidden": true });
    this.legend = el("div.legend");
    const controls = el("div.controls", {}, this.metrics.element, el("div.options", {},
      this.together.element, this.over.element,
      el("label.slider", {}, "smoothing", this.slider, this.strength)));
    this.card = new Card("curves", "Learning curves", controls, this.grid.element, this.legend);
    this.card.tools.append(this.alone.element, this.band.element, ...this.grid.tools);
    this.element = this.card.element;
    this.element.hidden = true;
  }

  render({ data, filter, chosen, focus }) {
    const { run, selection, curves } = this.page;
    const { kind, metric } = run.status;
    const { names } = curves;
    if (names.length === 0 || run.needsChoice || (kind === "service" && !metric)) {
      this.element.hidden = true;
      return;
    }
    if (metric && !run.endedWithoutValues) this.element.hidden = false;
    const signature = `${selection.opened} ${signatureOfSettings(selection, "curves")}`;
    if (!data && !filter && !chosen && signature === this.signature)
      return focus && this.grid.repaintFocus();
    if (selection.isDragging) return;
    this.signature = signature;

    const usual = names.slice(0, kind === "job" ? METRICS_OF_A_JOB : 1);
    const shown = this.metrics.show(names, usual);
    this.showControls(shown);
    const isTogether = shown.length > 1 && this.together.choice;
    this.grid.show({
      panels: isTogether ? [shown] : shown.map((name) => [name]),
      ...this.chooseGroups(),
      needsLines: (name) => !this.metrics.isChosen && name !== names[0],
    });
  }

  showControls(shown) {
    const { run, selection, colours } = this.page;
    this.slider.value = smoothingOf(selection);
    refill(this.strength, this.slider.value);
    this.over.show(HORIZONTAL_AXES);
    this.together.show(shown.length > 1);
    this.alone.show(selection.chosen.size > 0);
    this.band.show(Boolean(run.status.repeats), colours.joinsRepeats);
  }

  // The open task is added to the others, and takes the place of none.
  chooseGroups() {
    const { run, selection, colours } = this.page;
    const onePerGroup = (tasks, most) => {
      const firsts = new Map();
      for (const task of tasks) {
        if (firsts.size === most) break;
        if (task && !firsts.has(colours.groupOf(task))) firsts.set(colours.groupOf(task), task);
      }
      return [...firsts.values()];
    };
    const matching = run.tasks.filter((task) => task.isMatch && task.attempts > 0);
    const running = matching.filter(({ state }) => state === "running")
      .slice(0, MAX_RUNNING_CURVES);
    const best = run.ranked.filter((task) => task.isMatch);
    const leading = onePerGroup([best[0]].concat(running, best, matching), LEADING_CURVES);
    const { compared } = colours;
    const isComparing = compared.length > 0;
    const others = isComparing && this.alone.choice ? []
      : [...leading, ...sampleOf(matching, MAX_BACKGROUND_CURVES)];
    const opened = run.byId.get(selection.opened);
    colours.assign(leading);

    let count = 0;
    const coloured = [...(isComparing ? compared : leading), opened?.id > 0 && opened];
    const firsts = onePerGroup([...coloured, ...others]);
    const repeats = colours.joinsRepeats && repeatsByTrial(run, firsts);
    const groups = firsts.map((task) => ({
      tasks: repeats ? repeats.get(task.trial) : [task],
      label: repeats ? `trial ${task.trial}` : `#${task.id}`,
      colour: colours.of(task),
      isFitted: !isComparing || colours.of(task) !== undefined,
    })).filter(({ tasks }, i) => (count += tasks.length) <= MAX_CURVE_TASKS || i === 0);
    const isDetailed = isComparing || matching.length <= LEADING_CURVES;
    return { groups, isDetailed, matching: matching.length };
  }

  onDrawn({ groups, panels, matching }, lines) {
    const { run, selection } = this.page;
    const least = run.status.metric || this.metrics.isChosen ? 1 : 2;
    if (lines.some(({ points }) => points.length >= least)) this.element.hidden = false;
    this.card.showNote(run.unknown.has("curves") && TOO_OLD);
    this.legend.hidden = run.status.kind === "job";
    const drawn = new Set(lines.map(({ label }) => label));
    const dashed = panels[0].length > 1 ? panels[0] : [];
    refill(this.legend,
      groups.filter(({ colour, label }) => colour && drawn.has(label)).map(this.key, this),
      dashed.map((name, i) => el("span.key", {}, dashSample(DASHES[i % DASHES.length]), name)));

    const wanted = groups.reduce((sum, { tasks }) => sum + tasks.length, 0);
    const { size } = selection.chosen;
    const cut = `The first ${MAX_COMPARED} of ${formatCount(size)} chosen`;
    refill(this.card.hint, size > MAX_COMPARED ? cut
      : size === 0 && run.tasks.length > 1 && [
        wanted < matching && `${wanted} of ${countOf(matching, run.noun)}. `,
        `Shift-click ${run.noun}s to compare them. Drag across to zoom.`,
      ]);
  }

  key({ tasks, label, colour }) {
    const { run, selection } = this.page;
    const [{ id }] = tasks;
    const isPaused = tasks.some(({ state }) => state === "paused");
    const [enter, leave] = [() => selection.hover(id), () => selection.hover(null)];
    return el("button.key", {
      title: tasks.map((task) => run.label(task.id)).join(", "),
      "data-key": label,
      onclick: (event) => selection.click(id, event),
      onpointerenter: enter, onfocus: enter, onpointerleave: leave, onblur: leave,
    }, el(isPaused ? "i.hollow" : "i", { style: { color: colour } }), label, isPaused && " paused");
  }
}

// Returns for the trial of each task that task, and then its other repeats that have started.
function repeatsByTrial(run, tasks) {
  const repeats = new Map(tasks.map((task) => [task.trial, [task]]));
  for (const task of run.tasks) {
    const known = repeats.get(task.trial);
    if (known && task.attempts > 0 && task.id !== known[0].id) known.push(task);
  }
  return repeats;
}

function dashSample(dash) {
  const sample = icon("M0 12h24");
  sample.setAttribute("stroke-dasharray", dash.join(" ") || "none");
  return sample;
}
