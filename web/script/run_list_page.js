// The list of runs, newest first. The server answers from its cache, and starts no coordinator.

class RunListPage {
  constructor(source, signal) {
    this.errors = el("div.alerts", { id: "errors" });
    this.list = el("div.list");
    this.card = new Card("runs", "", this.list);
    this.card.element.hidden = true;
    this.element = el("main", {}, el("div.run-heading", {}, el("h1", {}, "Runs")), this.errors,
      this.card.element);
    let refreshes = 0;
    poll(signal, async () => {
      try {
        this.show(await source.runs(signal));
      } catch (error) {
        refill(this.errors, alertBox("error", error.message));
      }
      return Math.min(100 * ++refreshes, ACTIVE_PAUSE_MS);
    });
  }

  invalidate() {}

  show({ runs, error }) {
    runs.sort((a, b) => textOrder(b.created ?? "", a.created ?? "") || textOrder(a.name, b.name));
    refill(this.errors, error && alertBox("error", error));
    this.card.element.hidden = false;
    this.card.showNote(runs.length === 0 &&
      withCode("There are no runs yet. `drover run FILE` starts one."));
    const names = ["Run", "State", "Progress", "Best", "Elapsed", "Started"];
    const rows = [el("div.row.head", {}, names.map((n) => el("div", {}, n))), ...runs.map(runRow)];
    if (rows.length !== this.list.children.length) return fill(this.list, rows);
    rows.forEach((row, i) => {
      const old = this.list.children[i];
      if (old.href === row.href) refill(old, [...row.childNodes]);
      else old.replaceWith(row);
    });
  }
}

function runRow(run) {
  const { name, kind, profile, owner, gpus, state, reason, best, metric, error } = run;
  const about = el("span.hint", {},
    joinWithDots([kind, profile, owner, gpus > 0 && countOf(gpus, "GPU")]));
  const link = (...cells) =>
    el("a.row", { href: `#${name}` }, el("div.name", {}, el("b", {}, name), about), cells);
  if (!state) return link(el("div.unread", {}, error ? withCode(capitalised(error)) : "Asking…"));
  if (!kind) return link(el("div.unread", {}, stateLabel(state), ": ", withCode(reason)));
  const progress = progressOf(run);
  return link(
    el("div", {}, stateLabel(state)),
    el("div.progress", {}, progressBar(progress),
      el("span", {}, formatProgress(progress),
        kind === "service" && !progress.word && " ready")),
    el("div", {}, best && metric && [el("b", {}, formatMean(best.value)), " ",
      el("span.hint", {}, metric.name)]),
    el("div", {}, formatDuration(run.elapsed_seconds)),
    el("div", { title: formatTime(run.created) }, formatAge(run.created)),
  );
}
