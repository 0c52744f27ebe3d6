// The top of a run's page: its name, its alerts, and its main figures.

class SummaryView {
  constructor(page) {
    this.page = page;
    this.heading = el("div.run-heading");
    this.alerts = el("div.alerts");
    this.tiles = el("div.tiles");
    this.candidates = el("div.card", { id: "candidates" });
    this.source = el("p.hint", { id: "source" });
    this.stages = el("div", { id: "stages" });
    this.steering = new SteeringList(page);
    this.element = el("section", { id: "summary" }, this.heading, this.alerts, this.candidates,
      this.tiles, this.source, this.stages, this.steering.element);
  }

  render({ data }) {
    if (!data) return;
    const { status } = this.page.run;
    const about = [
      capitalised(status.kind),
      status.profile === "local" ? "on this machine" : `on ${status.profile}`,
      status.owner && `owned by ${status.owner}`,
      `started ${formatTime(status.created)}`,
      status.revision > 1 && `revision ${status.revision}`,
    ];
    refill(this.heading, el("h1", {}, status.name), stateLabel(status.state),
      el("p", { title: status.folder }, joinWithDots(about)));
    refill(this.alerts, this.listAlerts(status).map(([kind, text]) => alertBox(kind, text)));
    const tiles = [this.progress, status.front ? this.front : this.best, this.require,
      this.service, this.time, this.workers, this.usage];
    refill(this.tiles, tiles.map((make) => make.call(this, status)));
    this.showSource(status.metric ?? {});
    this.showCandidates(status);
    this.showStages();
    this.steering.render();
  }

  // `prepare` and `finish` are not among the tasks.
  showStages() {
    const { run } = this.page;
    const prepare = run.byId.get(0);
    refill(this.stages, prepare && el("p.hint", {}, taskLink(this.page, 0), " ",
      stateLabel(prepare.state), prepare.reason && `: ${clip(prepare.reason, 300)}`),
      run.status.finish && this.finish(run.status));
    this.stages.hidden = !this.stages.hasChildNodes();
  }

  finish({ name, finish: { state, task, outdated, attempts, reason, metrics } }) {
    const values = Object.entries(metrics ?? {}).slice(0, 8)
      .map(([metric, value]) => `${metric}=${formatAmong([])(value)}`);
    const winner = task > 0 && state !== "skipped" && taskLink(this.page, task);
    return el("p.hint", {}, "Finish ", stateLabel(state), winner && [" for ", winner],
      outdated && ", which is no longer the best", reason && `: ${clip(reason, 300)}`,
      values.length > 0 && [" · ", el("b", {}, values.join(" "))],
      attempts > 0 && withCode(` · \`drover logs ${name} finish\` shows its log`));
  }

  showSource({ name, source }) {
    this.source.hidden = !source;
    if (!source) return;
    const { from, file, sample } = source;
    const place = from === "printed" ? "lines like " : from === "logged" ? "what the script logs"
      : ["the file ", el("code", {}, file ?? "metric.file")];
    refill(this.source, `${name} is read from `, place,
      sample ? [from !== "printed" && ", as in ", el("code", {}, clip(sample, 300))] : null);
  }

  showCandidates({ name, metric }) {
    const candidates = metric?.candidates ?? [];
    this.candidates.hidden = candidates.length === 0;
    if (this.candidates.hidden) return;
    refill(this.candidates, el("h2", {}, `Pick the lines that give ${metric.name}`),
      el("p.hint", {}, "What has trained is then scored, and the run goes on."),
      candidates.map(({ sample, setting }) => el("div", {}, el("samp", {}, sample),
        setting && el("pre", {}, `drover resume ${name} --set ${shellWord(setting)}`))));
  }

  listAlerts(status) {
    const { name, state, reason, waiting, warnings = [], usage, service } = status;
    const asSentence = (text) => (text.startsWith(status.metric?.name) ? text : capitalised(text));
    const { needsChoice } = this.page.run;
    const canRetry = state === "failed" && !service && !needsChoice && status.tasks.failed > 0;
    const remedy = canRetry ? `\`drover retry ${name}\` runs what failed again.`
      : state === "stopped" && `\`drover resume ${name}\` sets it going again.`;
    return [
      [state === "failed" ? "error" : "info", [reason && asSentence(reason), remedy]],
      ["warning", [waiting && `Waiting: ${waiting}`]],
      ["warning", [![waiting, reason].includes(service?.trouble) && service?.trouble]],
      ["warning", [status.manifests_refusal && capitalised(status.manifests_refusal)]],
      ...warnings.map((warning) => ["warning", [capitalised(warning)]]),
      ["warning", [describeStalled(this.page.run)]],
      ["info", [status.pausing && capitalised(status.pausing)]],
      ["info", [status.additions && capitalised(status.additions)]],
      ...(usage?.advice ?? []).map((advice) => ["info", [capitalised(advice)]]),
      ["info", [this.page.run.isTruncated &&
        `This page holds only the first ${formatCount(MAX_ENTRIES)} tasks and attempts.`]],
    ].map(([kind, texts]) => [kind, texts.filter(Boolean).join("\n")]).filter(([, text]) => text);
  }

  progress(status) {
    const progress = progressOf(status);
    return tile(progress.title, formatProgress(progress), progressBar(progress));
  }

  best({ kind, metric, best }) {
    if (!metric || kind === "service") return null;
    const { run } = this.page;
    const link = best && taskLink(this.page, best.task);
    const goal = run.maximizes ? "higher is better" : "lower is better";
    const figure = best ? formatMean(best.value, best.std, (value) => run.formatScore(value))
      : formatNumber(undefined);
    return tile(`Best ${metric.name}`, figure, link && [link, " · "],
      describeRepeats(run.status) ?? goal);
  }

  front({ front, metrics }) {
    const goals = metrics.map(({ name, goal }) => `${goal} ${name}`);
    return tile("Pareto front", `${formatCount(front.size)} trial${front.size === 1 ? "" : "s"}`,
      joinWithDots(goals));
  }

  require({ require }) {
    if (!require) return null;
    const { condition, missed, nearest } = require;
    const link = nearest && taskLink(this.page, nearest.task);
    return tile("Ruled out", formatCount(missed), `by ${condition}`,
      link && [" · ", link, " is the nearest"]);
  }

  service({ service }) {
    if (!service) return null;
    const rollout = service.rollout && `rollout ${service.rollout}`;
    return tile("Port", String(service.port), joinWithDots([service.address, rollout]));
  }

  time({ elapsed_seconds, remaining_seconds, service }) {
    const { ended, attemptsByTask, noun } = this.page.run;
    const seconds = ended.reduce((sum, a) => sum + (a.task > 0 ? a.end - a.start : 0), 0);
    const count = [...attemptsByTask.keys()].filter((task) => task > 0).length;
    const note = remaining_seconds !== null ? `about ${formatDuration(remaining_seconds)} left`
      : !service && count > 1 && `${formatDuration(seconds / count)} for each ${noun}`;
    return tile("Elapsed", formatDuration(elapsed_seconds), note);
  }

  workers(status) {
    const { ended, noun } = this.page.run;
    const { autoscale, workers } = status;
    const count = isActive(status) ? workers.length : new Set(ended.map((a) => a.worker)).size;
    const interruptions = ended.filter((attempt) => attempt.outcome === "interrupted").length;
    const notes = [
      autoscale && `scales from ${autoscale.min} to ${autoscale.max}`,
      interruptions > 0 && countOf(interruptions, "interruption"),
      !autoscale && isActive(status) && `${countOf(status.running.length, noun)} running`,
    ];
    if (!count && !isActive(status)) return null;
    return tile("Workers", formatCount(count), joinWithDots(notes));
  }

  usage({ usage }) {
    const peak = (bytes) => bytes > 0 && `${formatBytes(bytes)} at the peak`;
    if (usage?.gpu_hours > 0) {
      const percent = usage.gpu_percent === null ? "–" : `${Math.round(usage.gpu_percent)}%`;
      const held = `held for ${formatDuration(usage.gpu_hours * 3600)}`;
      return tile("Mean GPU use", percent, joinWithDots([held, peak(usage.peak_gpu_memory_bytes)]));
    }
    if (usage?.cpu == null) return null;
    return tile("Cores per worker", usage.cpu.toFixed(2), peak(usage.peak_memory_bytes));
  }
}

// Says what the best value of a run with `repeats` rests on.
function describeRepeats({ repeats, best }) {
  if (!repeats || !best) return null;
  if (best.tasks.length < repeats.count) return "one run, not confirmed";
  const isTested = best.lead?.p_value != null;
  const verdict = best.lead?.significant ? "its lead is more than noise" : "its lead may be noise";
  return joinWithDots([`mean of ${repeats.count}`, isTested && verdict]);
}

const tile = (title, figure, ...note) =>
  el("div.tile", {}, el("h2", { title }, title), el("strong", {}, figure), el("div", {}, note));

const shellWord = (text) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

// Messages put commands between backquotes.
const withCode = (text) => text.split(/`([^`]+)`/).map((s, i) => (i % 2 ? el("code", {}, s) : s));
const alertBox = (kind, text) => el(`p.alert.${kind}`, {}, withCode(text));
