// The page's copy of one run's data. After the first sync(), it fetches only what has changed.

// The limit on tasks, and on events. src/ui/report_data.c has the same one.
const MAX_ENTRIES = 100000;

// A coordinator does nothing else while it answers, so pages are small.
const PAGE_TASKS = 1000;
const NEARBY_TASKS = 50;

const TOO_OLD = "This run's coordinator is from an older drover, which cannot tell this.";

class Run {
  status = null;
  byId = new Map();
  lastTask = -1; // `prepare` is task 0
  tasks = []; // in order of id, without `prepare`
  ranked = []; // those with a value, best first
  trials = new Map(); // with `repeats`, the newest row of any task of each trial, by its number
  paramNames = new Set();
  metricNames = new Set();
  atBestNames = new Set();
  stepName = "report"; // what the steps of the run's metric count
  lastEvent = 0;
  ended = []; // attempts, with their times in seconds since the run was created
  running = [];
  attemptsByTask = new Map();
  notices = []; // notices about the run, and the decisions of `autoscale`
  readings = [];
  nextReading = 0;
  importance = null;
  formats = new Map();
  unknown = new Set(); // queries that the run's coordinator is too old to answer

  constructor(source, name, signal) {
    this.name = name;
    this.isLive = source.isLive;
    this.ask = async (what, details = {}) => {
      const answer = await source.ask(name, what, details, signal);
      if (answer.unknown) this.unknown.add(what);
      return answer;
    };
  }

  get noun() {
    return taskNoun(this.status);
  }

  get maximizes() {
    return this.status.metric?.goal === "maximize";
  }

  // Several kinds of line could give the metric, so the curves are unknown until the user chooses.
  get needsChoice() {
    return this.status.metric?.candidates?.length > 0;
  }

  // The further objectives, and the metrics of `require`.
  get measureNames() {
    const names = new Set();
    for (const task of this.tasks) for (const name of task.measures.keys()) names.add(name);
    return [...names].filter((name) => name !== this.status.metric?.name);
  }

  get stepLabel() {
    return this.stepName === "report" ? "step" : this.stepName;
  }

  // The run has ended without a single value, so charts of its metric would stay empty.
  get endedWithoutValues() {
    return !isActive(this.status) && this.ranked.length === 0;
  }

  get isTruncated() {
    return this.byId.size >= MAX_ENTRIES || this.lastEvent >= MAX_ENTRIES;
  }

  // Returns the format that tells apart what `read` gives for the tasks. `key` names that quantity.
  formatOf(key, read) {
    if (!this.formats.has(key)) this.formats.set(key, formatAmong(this.tasks.map(read)));
    return this.formats.get(key);
  }

  formatParam(name, value) {
    return this.formatOf(`param.${name}`, (task) => task.params.get(name))(value);
  }

  formatItem(item) {
    return this.formatOf("item", (task) => task.items[0])(item);
  }

  // Formats a value of the run's metric.
  formatScore(value) {
    return this.formatOf("value", (task) => task.value)(value);
  }

  label(id) {
    if (id < 0) return "Finish";
    if (id === 0) return this.status.has_prepare ? "Prepare" : "Listing";
    return `${capitalised(this.noun)} ${id}`;
  }

  since(time) {
    return (time - Date.parse(this.status.created)) / 1000;
  }

  attemptsOf(id) {
    const ended = this.attemptsByTask.get(id) ?? [];
    const current = this.runningByTask.get(id);
    return current ? [...ended, current] : ended;
  }

  secondsOf(id) {
    const attempts = this.attemptsOf(id);
    return attempts.length ? attempts.reduce((sum, a) => sum + a.end - a.start, 0) : undefined;
  }

  // The page keeps drawing meanwhile, so nothing is changed until all answers have arrived. Returns
  // false if the name now belongs to another run.
  async sync() {
    const { status, orphaned } = await this.ask("status");
    if (this.status && this.status.created !== status.created) return false;
    const history = this.fetchEvents();
    const newEvents = this.status ? (await history).events : []; // At first, every task is new.
    const [{ events, now }, { readings, next }, entries, stepName] = await Promise.all([
      history,
      this.fetchReadings(),
      this.fetchChangedTasks(status, newEvents),
      this.fetchStepName(status),
    ]);
    if (this.hasNewScoring(status)) this.importance = null;
    this.status = status;
    this.stepName = stepName;
    this.isOrphaned = orphaned; // its coordinator has died
    events.forEach((event) => this.addEvent(event));
    readings.forEach((reading) => this.addReading(reading));
    this.nextReading = next;
    this.updateRunning(this.since(now ?? Date.now()));
    this.addTasks(entries);
    this.markStalled();
    return true;
  }

  // A new metric or choice of lines changes the value of every task, without an event. With
  // `repeats`, any update may change the means.
  hasNewScoring(status) {
    const reading = (of) => [of?.name, of?.goal, of?.step, { ...of?.source, sample: 0 }];
    const scoring = ({ metric, metrics = [], require, repeats, revision }) => JSON.stringify(
      [[metric, ...metrics].map(reading), require?.condition, repeats && revision]);
    return !this.status || scoring(status) !== scoring(this.status);
  }

  async fetchStepName(status) {
    if (!status.metric || !this.hasNewScoring(status)) return this.stepName;
    const { step } = await this.ask("curves", { tasks: [] });
    return step ?? status.metric.step ?? "report";
  }

  async fetchEvents() {
    const events = [];
    for (let after = this.lastEvent; ; after = events.at(-1).id) {
      const page = await this.ask("events", { after });
      if (!page.events?.length || after >= MAX_ENTRIES) return { events, now: page.now_ms };
      for (const event of page.events) events.push(event);
    }
  }

  async fetchReadings() {
    const readings = [];
    for (let next = this.nextReading; ; ) {
      const page = await this.ask("readings", { after: next });
      if (page.unknown || page.next === next) return { readings, next };
      for (const reading of page.readings) readings.push(reading);
      next = page.next;
    }
  }

  async fetchTasks(after, last, entries) {
    while (after < Math.min(last, MAX_ENTRIES)) {
      const limit = Math.min(PAGE_TASKS, last - after);
      const { tasks } = await this.ask("tasks", { after, limit });
      if (tasks.length === 0) return;
      for (const entry of tasks) entries.set(entry.task, entry);
      after = tasks.at(-1).task;
    }
  }

  // `ids` must be in order.
  async fetchAgain(ids, entries) {
    let end = 0;
    for (const id of ids) {
      if (entries.has(id)) continue;
      while (ids[end] < id + NEARBY_TASKS) end++;
      await this.fetchTasks(id - 1, ids[end - 1], entries);
    }
  }

  async fetchChangedTasks(status, events) {
    const entries = new Map();
    const touched = [...events, ...status.running].map((each) => each.task);
    const open = [...this.byId.values()].filter((t) => t.state === "running").map((t) => t.id);
    const stale = [...touched, ...open].filter((id) => id >= 0 && id <= this.lastTask)
      .sort((a, b) => a - b);
    await this.fetchAgain(stale, entries);
    await this.fetchTasks(this.lastTask, Infinity, entries);

    // A task that joins the Pareto front may push others off it, which have no event of their own.
    const joins = ({ task, on_front }) => on_front && !this.byId.get(task)?.isOnFront;
    if ([...entries.values()].some(joins))
      await this.fetchAgain(this.tasks.filter((t) => t.isOnFront).map((t) => t.id), entries);
    const isStale = this.status && (this.hasNewScoring(status) || this.wasSteered(status) ||
      this.hasMissedChange(status, entries));
    if (isStale) await this.fetchTasks(-1, Infinity, entries);
    return entries;
  }

  // Pausing or cancelling a task that is not running ends no attempt, so it makes no event.
  wasSteered(status) {
    const latest = ({ steering = [] }) => JSON.stringify(steering.slice(-2));
    return latest(status) !== latest(this.status);
  }

  // A retry, an update or a reached target changes tasks without an event, which shows only in the
  // counts. The tasks are read after the status, so more of them may have ended than it says.
  hasMissedChange(status, entries) {
    if (this.isTruncated) return false;
    const counts = Object.fromEntries(TASK_STATES.map((state) => [state, 0]));
    for (const { id, state } of this.tasks) if (!entries.has(id)) counts[state]++;
    const reopened = TASK_STATES.some((s) => hasEnded(s) && counts[s] > status.tasks[s]);
    for (const { task, state } of entries.values()) if (task > 0) counts[state]++;
    return reopened || TASK_STATES.some((s) => hasEnded(s) && counts[s] < status.tasks[s]);
  }

  addEvent({ id, at_ms, started_ms, task, attempt, worker, state, text, from, to }) {
    this.lastEvent = id;
    const at = this.since(at_ms);
    if (task === undefined) {
      this.notices.push({ at, text, from, to });
      return;
    }
    const outcome = outcomeOf(state, text);
    const ended = { task, attempt, worker, start: this.since(started_ms), end: at, outcome, text };
    this.ended.push(ended);
    if (!this.attemptsByTask.has(task)) this.attemptsByTask.set(task, []);
    this.attemptsByTask.get(task).push(ended);
  }

  addReading({ at_ms, every_ms, workers }) {
    const usage = new Map(workers.map(([id, gpu, cores]) => [id, { gpu, cores }]));
    this.readings.push({ at: this.since(at_ms), every: every_ms / 1000, usage });
  }

  updateRunning(now) {
    const isOpen = ({ task, attempt }) => this.attemptsByTask.get(task)?.at(-1).attempt !== attempt;
    this.running = this.status.running.filter(isOpen).map(({ task, attempt, worker, ...rest }) => (
      { task, attempt, worker, start: now - rest.elapsed_seconds, end: now, outcome: "running" }
    ));
    this.runningByTask = new Map(this.running.map((attempt) => [attempt.task, attempt]));
  }

  // A running task is a new object after each sync(), so no mark is left over.
  markStalled() {
    for (const { task: id, stalled_seconds } of this.status.running) {
      const task = this.byId.get(id);
      if (task?.state === "running") task.stalledSeconds = stalled_seconds ?? undefined;
    }
  }

  addTasks(entries) {
    for (const entry of entries.values()) {
      const task = new Task(entry, Boolean(this.status.metric));
      this.byId.set(task.id, task);
      if (task.trial) this.trials.set(task.trial, entry);
      this.lastTask = Math.max(this.lastTask, task.id);
      if (task.id === 0) continue;
      for (const name of task.params.keys()) this.paramNames.add(name);
      for (const name of task.metrics.keys()) this.metricNames.add(name);
      for (const name of task.atBest.keys()) this.atBestNames.add(name);
    }
    if (entries.size > 0) this.formats.clear();
    const sign = this.maximizes ? -1 : 1;
    this.tasks = [...this.byId.values()].filter((task) => task.id > 0).sort((a, b) => a.id - b.id);
    for (const task of this.tasks) if (task.trial) task.joinTrial(this.trials.get(task.trial));
    this.ranked = this.tasks.filter((task) => task.hasValue)
      .sort((a, b) => a.isExcluded - b.isExcluded || sign * (a.value - b.value));
    this.ranked.forEach((task, i, all) => {
      const isTie = task.value === all[i - 1]?.value;
      task.percentile = isTie ? all[i - 1].percentile : 1 - i / Math.max(all.length - 1, 1);
    });
  }

  // Measuring reads every task, so while the run goes on it is repeated only once a tenth more have
  // ended. Returns whether it fetched anything.
  async fetchImportance() {
    const { kind, metric } = this.status;
    const { done } = progressOf(this.status);
    const growth = isActive(this.status) ? 1.1 : 1;
    const isFresh = this.importance && done >= this.measuredAt && done <= this.measuredAt * growth;
    if (kind !== "sweep" || !metric || isFresh) return false;
    this.importance = await this.ask("importance");
    this.measuredAt = done;
    return true;
  }
}

// An event has the state that its task entered. For a task that will run again that is "pending",
// and only the reason says how the attempt ended.
function outcomeOf(state, reason) {
  if (reason?.startsWith("interrupted")) return "interrupted";
  if (reason === "stopped") return "stopped";
  return state === "pending" || SPLIT_REASON.test(reason) ? "failed" : state;
}
