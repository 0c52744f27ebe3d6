// Learning curves. Of the tasks that match the filters, the running and the best ones are in
// colour, over a grey sample of the rest.

const SERIES_COLOURS = 8;
const MAX_RUNNING_CURVES = 4;
const MAX_BACKGROUND_CURVES = 40;
const MAX_OFFERED_METRICS = 500;

class CurvesView {
  colours = new Map(); // by task, so that a curve keeps its colour while it stays in view
  shown = [];

  constructor(page) {
    this.page = page;
    this.plot = new Plot(page, "Learning curves");
    this.legend = el("div.legend");
    this.switches = new AxisSwitches(page.run, () => this.draw());
    this.card = new Card("curves", "Learning curves", this.plot.element, this.legend);
    this.picker = el("select.chip", { "aria-label": "Metric", onchange: () => this.load() });
    this.card.title.after(this.picker);
    this.card.tools.append(...this.switches.elements);
    this.element = this.card.element;
    makePickable(this.plot.canvas, page, (event) => this.pick(event));
  }

  render({ data, filter }) {
    const { run, selection } = this.page;
    const hasMetric = run.status.metric && !run.needsChoice;
    this.element.hidden = !hasMetric || (run.endedWithoutValues && !this.hasShown);
    if (!hasMetric || selection.isDragging) return;
    if (data || filter || selection.opened !== this.opened) {
      this.opened = selection.opened;
      this.offerMetrics();
      this.choose();
      this.load();
    } else if (this.plot.chart && !this.card.body.hidden) {
      this.plot.showLines(this.lines());
    }
  }

  // A report has no curves of other metrics. Neither has an earlier release's coordinator, whose
  // status lacks `source`.
  offerMetrics() {
    const { run } = this.page;
    const { name, source } = run.status.metric;
    const others = run.isLive && source !== undefined ? [...run.metricNames] : [];
    const isOther = (each) => each !== name && each !== run.stepName;
    const picked = this.picker.value;
    const names = others.filter(isOther).slice(0, MAX_OFFERED_METRICS);
    refill(this.picker, el("option", { value: "" }, name),
      names.map((each) => el("option", { value: each }, each)));
    this.picker.value = names.includes(picked) ? picked : "";
    this.picker.hidden = names.length === 0;
  }

  // The metric and the step of the curves that have been fetched.
  get names() {
    const { run } = this.page;
    const { metric, step } = run.curvesOf;
    return { name: metric ?? run.status.metric.name, step: step ?? run.stepName };
  }

  choose() {
    const { run, selection } = this.page;
    const chosen = run.tasks.filter((task) => task.isMatch && task.attempts > 0 && task.id > 0);
    const running = chosen.filter((task) => task.state === "running").slice(0, MAX_RUNNING_CURVES);
    const best = run.ranked.filter((task) => task.isMatch).slice(0, SERIES_COLOURS);
    const opened = run.byId.get(selection.opened);
    const first = [best[0], opened, ...running, ...best, ...chosen.slice(0, SERIES_COLOURS)];
    this.leading = [...new Set(first.filter(Boolean))].slice(0, SERIES_COLOURS);
    this.wanted = [...new Set([...this.leading, ...sampleOf(chosen, MAX_BACKGROUND_CURVES)])];
    this.total = chosen.length;
  }

  // Only one fetch is under way at a time. The loop repeats because the wanted tasks may have
  // changed meanwhile.
  async load() {
    if (this.isLoading) return;
    this.isLoading = true;
    try {
      while (await this.page.run.fetchCurves(this.wanted, this.picker.value || undefined));
      if (!this.page.signal.aborted) this.draw();
    } catch (error) {
      this.card.showNote(withCode(error.message));
    } finally {
      this.isLoading = false;
    }
  }

  pointsOf(task) {
    return this.page.run.curves.get(task.id)?.points ?? [];
  }

  draw() {
    const { run } = this.page;
    const { name, step } = this.names;
    this.shown = this.wanted.filter((task) => this.pointsOf(task).some(({ y }) => !isNaN(y)));
    const none = this.page.selection.isFiltered ? "No chosen" : "No";
    this.card.showNote(run.unknown.has("curves") ? TOO_OLD
      : this.shown.length === 0 && `${none} ${run.noun} has reported ${name}.`);
    if (this.card.body.hidden) return;

    this.hasShown = true;
    this.element.hidden = false;
    this.legend.hidden = run.status.kind === "job";
    this.assignColours();
    const share = this.wanted.length < this.total &&
      `${this.shown.length} of ${countOf(this.total, run.noun)}`;
    refill(this.card.hint, [this.picker.hidden && name, share].filter(Boolean).join(", "));
    this.switches.zoom.hidden = run.curvesOf.metric !== undefined; // Its goal is unknown.
    refill(this.legend, this.leading.filter((t) => this.shown.includes(t)).map(this.key, this));
    const points = this.shown.flatMap((task) => this.pointsOf(task));
    const steps = extent(points.map(({ x }) => x));
    const x = steps.min < steps.max ? steps : { min: steps.min - 1, max: steps.max + 1 };
    const ticks = points.every((point) => Number.isInteger(point.x)) ? wholeTicks : linearTicks;
    const y = this.switches.axisFor(points.map((point) => point.y).filter(Number.isFinite));
    this.plot.show({ ...x, ticks, title: step, hidesGrid: true }, y, this.lines());
  }

  assignColours() {
    const ids = this.leading.map((task) => task.id);
    for (const id of this.colours.keys()) if (!ids.includes(id)) this.colours.delete(id);
    for (const id of ids.filter((each) => !this.colours.has(each))) {
      const taken = new Set(this.colours.values());
      this.colours.set(id, [...Array(SERIES_COLOURS).keys()].find((i) => !taken.has(i)));
    }
  }

  colour(task) {
    return theme.get(this.colours.has(task.id) ? `series-${this.colours.get(task.id)}` : "dimmed");
  }

  key(task) {
    const { run, selection } = this.page;
    const listeners = {
      onclick: () => selection.open(task.id),
      onpointerenter: () => selection.hover(task.id),
      onpointerleave: () => selection.hover(null),
    };
    return el("button.key", { title: run.label(task.id), ...listeners },
      el("i", { style: { background: this.colour(task) } }), `#${task.id}`);
  }

  lines() {
    return this.shown.map((task) => {
      const isFocused = this.page.selection.isFocused(task.id);
      const isLeading = this.colours.has(task.id);
      const colour = isFocused && !isLeading ? theme.get("text") : this.colour(task);
      const data = this.pointsOf(task);
      return {
        data,
        borderColor: colour,
        backgroundColor: colour,
        borderWidth: isFocused ? 3 : isLeading ? 1.5 : 1,
        pointRadius: data.length === 1 ? 3 : 0,
        order: isFocused ? 0 : isLeading ? 1 : 2,
      };
    });
  }

  pick(event) {
    const { run } = this.page;
    const marks = this.shown.flatMap((task) => this.pointsOf(task).map((at) => ({ task, at })));
    const mark = this.plot.nearest(event, marks, ({ at }) => at);
    if (!mark) return null;
    const { name, step } = this.names;
    const here = [[step, formatNumber(mark.at.x)], [name, formatNumber(mark.at.y, 6)]];
    const others = factsOf(run, mark.task).slice(mark.task.hasValue ? 1 : 0);
    return { task: mark.task, facts: [...here, ...others] };
  }
}
