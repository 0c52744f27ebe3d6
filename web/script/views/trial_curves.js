// The curves of every metric of one task, for its details. They are smoothed and placed as the
// learning curves are.

// A task may have hundreds of metrics, so they are fetched in portions.
const TRIAL_CURVES_AT_ONCE = 12;

class TrialCurves {
  constructor(page) {
    this.page = page;
    this.grid = new CurveGrid(page, "trial.", (plan) => {
      this.element.hidden = this.grid.charts.size === 0 && this.more.hidden;
      this.grid.element.classList.toggle("stale", plan.groups[0].tasks[0].id !== this.task.id);
    });
    const onclick = () => page.selection.set("trial.curves", this.count + TRIAL_CURVES_AT_ONCE);
    this.more = el("button.link", { onclick });
    this.element = el("section", { id: "trial-curves", hidden: true },
      el("header", {}, el("h3", {}, "Curves"), el("div.tools", {}, this.grid.tools)),
      this.grid.element, this.more);
  }

  // A job's curves are on its page already.
  show(task) {
    const { run, selection, curves, colours } = this.page;
    if (run.status.kind === "job" || run.needsChoice) return;
    if (task.id !== this.task?.id) this.grid.element.classList.add("stale");
    this.task = task;
    const names = curves.names.filter((name) => task.metrics.has(name));
    this.count = Math.max(Number(selection.setting("trial.curves")) || 0, TRIAL_CURVES_AT_ONCE);
    this.more.hidden = names.length <= this.count;
    refill(this.more, `Show more of the ${names.length} metrics`);
    colours.assign();
    const colour = colours.of(task) ?? theme.get("accent");
    this.grid.show({
      panels: names.slice(0, this.count).map((name) => [name]),
      groups: [{ tasks: [task], label: `#${task.id}`, colour, isFitted: true }],
      isDetailed: true,
      needsLines: () => true,
    });
  }
}
