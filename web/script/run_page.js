// The page of one run. It keeps the run up to date, and tells its views when to draw.

const ACTIVE_PAUSE_MS = 1000;
const MANY_TASKS = 2000; // above this, the pause is doubled
const INACTIVE_PAUSE_MS = 2000;
const ERROR_PAUSE_MS = 5000;

// Views that have not been drawn when this time is up wait for the next frame.
const FRAME_BUDGET_MS = 6;

// A view has an `element` and a method render(changes). In `changes`, `data` means that anything
// may have changed, `filter` that other tasks match the filters, `chosen` that other tasks are
// chosen, `settings` that a view's setting has changed, and `focus` that another task is hovered or
// open.
class RunPage {
  pendingChanges = new Map(); // the changes that each view has yet to show, longest waiting first
  isVisible = new Map(); // by a view's element, whether it is on or close to the screen

  constructor(source, name, signal, onReplaced) {
    this.signal = signal;
    this.onReplaced = onReplaced;
    this.run = new Run(source, name, signal);
    this.selection = new Selection(name, (...changes) => this.invalidate(...changes));
    this.curves = new CurveStore(this.run);
    this.colours = new TaskColours(this);
    this.errors = el("div.alerts", { id: "errors" });
    this.content = el("div.run", {}, el("p.waiting", {}, `Asking ${name}…`,
      el("small", {}, "An idle run on a cluster needs a moment to start its coordinator.")));
    this.element = el("main", {}, this.errors, this.content);
    if (source.isLive) poll(signal, () => this.refresh());
    else this.refresh();
  }

  // Returns how long to wait before the next refresh. For a run that has ended it reads only the
  // stored status until that changes, so that no coordinator is started.
  async refresh() {
    const { run } = this;
    if (this.selection.isDragging) return ACTIVE_PAUSE_MS / 4;
    try {
      if (run.status && !isActive(run.status)) {
        // A run whose coordinator died has no stored status, and no coordinator to ask.
        const brief = await run.ask("brief").catch((error) => error);
        if (brief instanceof Error && !run.isOrphaned) throw brief;
        fill(this.errors);
        if (brief instanceof Error || signatureOf(brief) === this.seen) return INACTIVE_PAUSE_MS;
        this.seen = signatureOf(brief);
      }
      if (!(await run.sync())) return this.onReplaced();
      this.seen ??= signatureOf(run.status);
      fill(this.errors);
      this.invalidate("data");
      if (await run.fetchImportance()) this.invalidate("focus");
      return ACTIVE_PAUSE_MS * (run.tasks.length > MANY_TASKS ? 2 : 1);
    } catch (error) {
      this.seen = "unsettled";
      if (!this.views) fill(this.content);
      refill(this.errors, alertBox("error", `${run.name}: ${error.message}`));
      return ERROR_PAUSE_MS;
    }
  }

  invalidate(...kinds) {
    if (!this.run.status || this.signal.aborted) return;
    const changes = Object.fromEntries(kinds.map((kind) => [kind, true]));
    if (changes.data || changes.filter) this.selection.mark(this.run);
    if (!this.views) return this.build();
    for (const view of this.views) {
      this.pendingChanges.set(view, { ...this.pendingChanges.get(view), ...changes });
    }
    this.renderSoon();
  }

  build() {
    const rows = [
      [SummaryView], [FiltersView], [CurvesView, DifferencesView], [BestView, ScatterView],
      [ParallelView, ImportanceView], [TableView], [DetailView], [TimelineView],
    ].map((row) => row.map((View) => new View(this)));
    this.views = rows.flat();
    fill(this.content, rows.map((row) =>
      (row.length > 1 ? el("div.pair", {}, row.map((view) => view.element)) : row[0].element)));
    const observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) this.isVisible.set(target, isIntersecting);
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
    for (const [view, changes] of this.signal.aborted ? [] : this.pendingChanges) {
      if (!view.element.hidden && !this.isVisible.get(view.element)) continue;
      if (performance.now() > deadline) return this.renderSoon();
      this.pendingChanges.delete(view);
      this.renderView(view, changes);
    }
  }

  // The drawer takes the focus when it opens, and gives it back when it closes. A row of the table
  // keeps the focus, so that the arrow keys go on to the next task.
  renderView(view, changes) {
    const { element } = view;
    const [wasHidden, holder] = [element.hidden, document.activeElement];
    keepFocus(element, () => view.render(changes));
    if (element.hidden === wasHidden || !element.classList.contains("drawer")) return;
    if (element.hidden) {
      if (element.contains(holder)) this.opener?.focus({ preventScroll: true });
    } else {
      this.opener = holder;
      if (holder.matches(":focus-visible:not([role=row], input)"))
        element.querySelector(CONTROLS).focus();
    }
  }
}
