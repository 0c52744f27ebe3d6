// The details of one task, with the end of its log. They open in a drawer, except on a job's page.

const LOG_BYTES = 128 * 1024;
const MAX_ATTEMPT_ROWS = 20;
const MAX_LISTED_ITEMS = 1000;

class DetailView {
  constructor(page) {
    this.page = page;
    this.facts = el("div.about");
    this.history = el("div.about");
    this.logTitle = el("h3");
    this.log = el("pre.log", { tabIndex: 0 });
    this.files = new TaskFiles(page);
    this.curves = new TrialCurves(page);
    this.card = new Card("detail", "",
      el("div.about", {}, this.facts, this.curves.element, this.history, this.files.element),
      el("div.output", {}, this.logTitle, this.log));
    const close = () => page.selection.open(null);
    const button = { title: "Close", "aria-label": "Close", onclick: close };
    this.card.tools.append(el("button.icon", button, icon("M6 6l12 12M18 6L6 18")));
    this.element = this.card.element;
    addEventListener("keydown", ({ key }) => key === "Escape" && close(), { signal: page.signal });
  }

  render({ data, settings, chosen }) {
    const { run, selection } = this.page;
    const isInline = run.status.kind === "job";
    const latest = isInline ? run.byId.get(run.lastTask) : undefined;
    const task = run.byId.get(selection.opened) ?? latest;
    this.element.hidden = !task;
    this.element.classList.toggle("drawer", !isInline);
    this.page.element.classList.toggle("beside-drawer", Boolean(task) && !isInline);
    this.card.tools.hidden = isInline;
    if (task?.id !== this.task?.id) this.attempt = this.logOf = null;
    const isChanged = task !== this.task;
    this.task = task;
    if (task && (data || isChanged || settings || chosen)) this.curves.show(task);
    if (!task || !(data || isChanged)) return;
    this.showFacts();
    if (isChanged) this.loadLog();
    this.files.element.hidden = run.status.kind === "service";
    if (!this.files.element.hidden) this.files.show(task);
  }

  showFacts() {
    const { task } = this;
    const { run } = this.page;
    const { best, metric, front } = run.status;
    const isBest = (best?.tasks ?? [best?.task]).includes(task.id) && run.tasks.length > 1;
    const exactly = (map, absent = null) =>
      [...map].map(([name, value]) => [name, formatExactly(value ?? absent)]);
    const part = (title, content) => el("section", {}, el("h3", {}, title), content);
    const at = (step) => `${run.stepLabel} ${formatExactly(step)}`;
    const atBest = new Map([[metric?.name, task.hasValue ? task.ownValue : task.reached],
      ...task.atBest]);
    const unlisted = task.itemCount - MAX_LISTED_ITEMS;
    const remark = remarkOn(this.page, task);
    refill(this.card.title, run.label(task.id), stateLabel(task.shownState),
      task.tags.map((tag) => tagLabel(tag)), isBest && !front && el("em", {}, "best"));
    refill(this.facts,
      remark && el(`p.alert.${task.state === "failed" ? "error" : "info"}`, {}, remark),
      task.hasValue && part(metric.name, el("strong", {}, formatExactly(task.ownValue))),
      task.measures.size > 1 && part("Judged by", factList(exactly(task.measures, "not finite"))),
      task.mean !== undefined && part(`Mean and standard deviation of trial ${task.trial}`,
        el("p", {}, formatMean(task.mean, task.std, (mean) => run.formatScore(mean)))),
      task.reached !== undefined &&
        part(`Best ${metric.name} before it ${task.state}`,
          el("p", {}, formatExactly(task.reached))),
      task.params.size > 0 && part("Parameters", factList(exactly(task.params))),
      task.itemCount > 0 && part(task.itemCount > 1 ? "Items" : "Item", el("pre", {},
        task.items.slice(0, MAX_LISTED_ITEMS).join("\n"),
        unlisted > 0 && `\nand ${formatCount(unlisted)} more`)));
    refill(this.history,
      task.bestStep !== undefined &&
        part(`At the best, ${at(task.bestStep)}`, factList(exactly(atBest, "not finite"))),
      task.metrics.size > 0 &&
        part(`Last values${task.lastStep === undefined ? "" : `, at ${at(task.lastStep)}`}`,
          factList(exactly(task.metrics, "not finite"))),
      task.revision !== undefined && run.status.revision > 1 &&
        part("Revision", el("p", {}, `${task.revision} of ${run.status.revision}`)),
      task.attempts > 0 && part("Attempts", el("div.attempts", {}, this.attemptRows())));
  }

  get shownAttempt() {
    return this.attempt ?? this.task.attempts;
  }

  attemptRows() {
    const { task } = this;
    const known = new Map(this.page.run.attemptsOf(task.id).map((each) => [each.attempt, each]));
    const count = Math.min(task.attempts, MAX_ATTEMPT_ROWS);
    return Array.from({ length: count }, (_, i) => task.attempts - count + i + 1).map((number) => {
      const { outcome, worker, start, end, text } = known.get(number) ?? {};
      const onclick = () => {
        this.attempt = number === this.task.attempts ? null : number;
        this.showFacts();
        this.loadLog();
      };
      const isShown = number === this.shownAttempt;
      return el("button", { "aria-pressed": isShown, title: text ?? "", onclick },
        el("b", {}, String(number)),
        outcome && [stateLabel(outcome), el("span.hint", {},
          joinWithDots([`worker ${worker}`, formatDuration(end - start), text]))]);
    });
  }

  async loadLog() {
    const wanted = { task: this.task.id, attempt: this.shownAttempt, bytes: LOG_BYTES };
    const key = `${wanted.task} ${wanted.attempt}`;
    const remark = (text) => el("span.hint", {}, withCode(text));
    refill(this.logTitle, this.task.attempts > 1 ? `Log of attempt ${wanted.attempt}` : "Log");
    if (key !== this.logOf) fill(this.log, remark("Loading…"));
    this.logOf = key;
    let content = remark("It has not started.");
    try {
      const { text, omitted } = wanted.attempt ? await this.page.run.ask("log", wanted) : {};
      const command = `\`drover logs ${this.page.run.name} ${wanted.task}\``;
      const cut = omitted > 0 && remark(`${formatBytes(omitted)} came before; see ${command}.\n`);
      if (wanted.attempt) content = text ? [cut, lastRedraws(text)] : remark("It is empty.");
    } catch (error) {
      content = remark(error.message);
    }
    if (key !== this.logOf) return;
    const isAtEnd = this.log.scrollHeight - this.log.scrollTop - this.log.clientHeight < 24;
    refill(this.log, content);
    if (isAtEnd) this.log.scrollTop = this.log.scrollHeight;
  }
}

// A progress bar draws its line again after each carriage return.
const lastRedraws = (text) =>
  text.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
