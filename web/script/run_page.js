// The page of one run. It keeps the run up to date, and tells its views when to draw.

const GOING_PAUSE_MS = 1000;
const MANY_TASKS = 2000; // for twice the pause
const RESTING_PAUSE_MS = 2000;
const TROUBLE_PAUSE_MS = 5000;

// Views that are left when this is spent draw in the next frame.
const FRAME_BUDGET_MS = 6;

// A view has an `element`, and render(changes). Of those, `data` means that all may have changed,
// `filter` which tasks are chosen, and `focus` which are hovered or opened.
class RunPage {
  owed = new Map(); // the changes that each view has yet to show, longest waiting first
  isNear = new Map(); // by a view's element, whether it is on the screen or about to be

  constructor(source, name, signal, onReplaced) {
    this.signal = signal;
    this.onReplaced = onReplaced;
    this.run = new Run(source, name, signal);
    this.selection = new Selection((change) => this.invalidate(change));
    this.trouble = el("div.alerts", { id: "trouble" });
    this.content = el("div.run", {}, el("p.waiting", {}, `Asking ${name}…`,
      el("small", {}, "A run that sleeps on a cluster takes a moment to wake.")));
    this.element = el("main", {}, this.trouble, this.content);
    if (source.isLive) poll(signal, () => this.look());
    else this.look();
  }

  // Returns how long to wait before the next look. A run at rest is not woken again until it shows
  // that it has changed.
  async look() {
    const { run } = this;
    if (this.selection.isDragging) return GOING_PAUSE_MS / 4;
    try {
      if (run.status && !isGoing(run.status)) {
        // One whose coordinator died has left no word, and there is none to ask.
        const brief = await run.ask("brief").catch((error) => error);
        if (brief instanceof Error && !run.isOrphaned) throw brief;
        fill(this.trouble);
        if (brief instanceof Error || signatureOf(brief) === this.seen) return RESTING_PAUSE_MS;
        this.seen = signatureOf(brief);
      }
      if (!(await run.sync())) return this.onReplaced();
      this.seen ??= signatureOf(run.status);
      fill(this.trouble);
      this.invalidate("data");
      if (await run.fetchImportance()) this.invalidate("focus");
      return GOING_PAUSE_MS * (run.tasks.length > MANY_TASKS ? 2 : 1);
    } catch (error) {
      this.seen = "unsettled";
      if (!this.views) fill(this.content);
      refill(this.trouble, alertBox("error", `${run.name}: ${error.message}`));
      return TROUBLE_PAUSE_MS;
    }
  }

  invalidate(change) {
    if (!this.run.status || this.signal.aborted) return;
    if (change !== "focus") this.selection.mark(this.run.tasks);
    if (!this.views) return this.build();
    for (const view of this.views) this.owed.set(view, { ...this.owed.get(view), [change]: true });
    this.renderSoon();
  }

  build() {
    const kinds = [SummaryView, FiltersView, BestView, CurvesView, ParallelView, ImportanceView];
    this.views = [...kinds, TableView, DetailView, TimelineView].map((View) => new View(this));
    const [summary, filters, best, curves, parallel, importance, ...rest] =
      this.views.map((view) => view.element);
    fill(this.content, summary, filters, el("div.pair", {}, best, curves),
      el("div.pair", {}, parallel, importance), rest);
    const observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) this.isNear.set(target, isIntersecting);
      this.renderSoon();
    }, { rootMargin: "100px" });
    this.signal.addEventListener("abort", () => observer.disconnect());
    for (const view of this.views) {
      view.render({ data: true });
      observer.observe(view.element);
    }
  }

  renderSoon() {
    this.frame ??= requestAnimationFrame(() => this.render());
  }

  // A view that has been scrolled out of sight catches up when it comes back.
  render() {
    this.frame = null;
    const deadline = performance.now() + FRAME_BUDGET_MS;
    for (const [view, changes] of this.signal.aborted ? [] : this.owed) {
      if (!view.element.hidden && !this.isNear.get(view.element)) continue;
      if (performance.now() > deadline) return this.renderSoon();
      this.owed.delete(view);
      view.render(changes);
    }
  }
}
