// Each task's value in task order, with a line for the best so far of those that match the filters.

class BestView {
  constructor(page) {
    this.page = page;
    this.chart = new DotChart(page, "Each task's value");
    this.switches = new AxisSwitches(page, "best.");
    this.card = new Card("best", "Best so far", this.chart.elements);
    this.card.tools.append(...this.switches.elements);
    this.element = this.card.element;
  }

  render({ data, filter, chosen, focus }) {
    const { run, selection, colours } = this.page;
    const { kind, metric } = run.status;
    this.element.hidden = !metric || kind === "job" || kind === "service" || run.endedWithoutValues;
    if (this.element.hidden) return;
    this.card.showNote(run.ranked.length === 0 && `No ${run.noun} has reported ${metric.name}.`);
    if (run.ranked.length === 0) return;
    const signature = signatureOfSettings(selection, "best") + colours.joinsRepeats;
    const isChanged = data || signature !== this.signature;
    if (!isChanged && !filter) return (chosen || focus) && this.chart.plot.repaintOverlay();
    if (!isChanged && selection.isDragging)
      return this.chart.plot.showLines(this.lines(this.chart.y));
    this.signature = signature;

    const which = `${selection.isFiltered ? "matching " : ""}${run.noun}`;
    refill(this.card.hint, run.status.repeats ? `mean ${metric.name} of each ${which}'s trial`
      : `${metric.name} of each ${which}`);
    const dots = run.tasks.filter((task) => task.hasValue).map((t) => dotOf(t, t.id, t.value));
    const matching = dots.filter(isMatchingDot);
    const values = (matching.length > 0 ? matching : dots).map((dot) => dot.y);
    const limit = explosionLimit(values, run.ranked.find((task) => task.isMatch)?.value);
    const max = run.lastTask + 1;
    const x = { min: 0, max, title: run.noun, ticks: wholeTicks, hidesGrid: true };
    const y = this.switches.axisFor(values, { limit, goal: metric.goal });
    this.switches.show([y]);
    this.chart.show(dots, x, y, this.lines(y));
  }

  lines(axis) {
    const { run } = this.page;
    const data = [];
    let percentile = -1;
    for (const task of run.tasks) {
      const isRecord = task.isMatch && task.percentile > percentile;
      if (!isRecord || task.isExcluded || !hasEnded(task.state)) continue;
      percentile = task.percentile;
      data.push({ x: task.id, y: drawable(axis, task.value) });
    }
    if (data.length > 0) data.push({ x: run.lastTask, y: data.at(-1).y });
    const borderColor = run.ranked.length > MAX_ROUND_DOTS ? theme.get("text") : theme.ramp(1);
    return [{ data, stepped: true, borderWidth: 1.5, borderColor }];
  }
}
