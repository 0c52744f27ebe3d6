// A scatter plot of each task's value in task order, with a line for the best value so far.

// With more dots than this, they are small squares, which are much quicker to draw.
const MAX_ROUND_DOTS = 1000;
const MAX_DIMMED_DOTS = 2000;

class BestView {
  constructor(page) {
    this.page = page;
    this.plot = new Plot(page, "Each task's value", (...all) => this.paint(...all));
    this.switches = new AxisSwitches(page.run, () => this.render({ data: true }));
    this.card = new Card("best", "Best so far", this.plot.element);
    this.card.tools.append(...this.switches.elements);
    this.element = this.card.element;
    makePickable(this.plot.canvas, page, (event) => {
      const chosen = page.run.ranked.filter((task) => task.isMatch);
      const task = this.plot.nearest(event, chosen, ({ id, value }) => ({ x: id, y: value }));
      return task && { task };
    });
  }

  render({ data }) {
    const { run } = this.page;
    const { kind, metric } = run.status;
    this.element.hidden = !metric || kind === "job" || kind === "service" || run.endedWithoutValues;
    if (this.element.hidden) return;
    this.card.showNote(run.ranked.length === 0 && `No ${run.noun} has reported ${metric.name}.`);
    if (run.ranked.length === 0) return;
    if (!data) return this.plot.repaint();

    refill(this.card.hint, run.status.repeats ? `mean ${metric.name} of each task's trial`
      : `${metric.name} of each ${run.noun}`);
    const max = run.lastTask + 1;
    const x = { min: 0, max, title: run.noun, ticks: wholeTicks, hidesGrid: true };
    const y = this.switches.axisFor(run.ranked.map((task) => task.value));
    const borderColor = run.ranked.length > MAX_ROUND_DOTS ? theme.get("text") : theme.ramp(1);
    this.plot.show(x, y, [{ data: this.records(), stepped: true, borderWidth: 1.5, borderColor }]);
  }

  records() {
    const { run } = this.page;
    const records = [];
    let percentile = -1;
    for (const task of run.tasks) {
      if (!hasEnded(task.state) || task.isExcluded || !(task.percentile > percentile)) continue;
      percentile = task.percentile;
      records.push({ x: task.id, y: task.value });
    }
    return records.length ? [...records, { x: run.lastTask, y: records.at(-1).y }] : [];
  }

  paint(context, x, y) {
    const { run, selection } = this.page;
    const isCrowded = run.ranked.length > MAX_ROUND_DOTS;
    const radius = run.ranked.length > 150 ? 2.5 : 4;
    const at = (task) => [x.getPixelForValue(task.id), y.getPixelForValue(task.value)];
    const circle = (task, size) => {
      context.beginPath();
      context.arc(...at(task), size, 0, 2 * Math.PI);
    };
    const [others, chosen] = [new ShapesByColour(), new ShapesByColour()];
    const visible = run.ranked.filter(({ value }) => value >= y.min && value <= y.max);
    const dimmed = visible.filter((task) => !task.isMatch);
    for (const task of sampleOf(dimmed, MAX_DIMMED_DOTS)) others.add(theme.get("dimmed"), task);
    for (const task of visible) if (task.isMatch) chosen.add(colourOf(task), task);
    for (const palette of [others, chosen]) {
      palette.paint(context, (task) => {
        if (!isCrowded) {
          circle(task, radius);
          return context.fill();
        }
        const [left, top] = at(task);
        context.fillRect(Math.round(left) - 1, Math.round(top) - 1, 2, 2);
      });
    }
    context.strokeStyle = theme.get("text");
    context.lineWidth = 1.5;
    for (const task of [selection.opened, selection.hovered].map((id) => run.byId.get(id))) {
      if (!task?.hasValue) continue;
      circle(task, radius + 3);
      context.stroke();
    }
  }
}
