// Which columns the table of tasks has. A column has a `key`, which names it in the address, a
// `name`, and `read`, which gives undefined for an empty cell. These are optional:
// - `show` makes a cell's content from the value and the task, and `blank` that of an empty cell.
// - `note` gives the rest of a cell's tooltip.
// - `rank` is sorted by, in place of `read`.
// - `width` is in pixels. Without it, the column is as wide as its texts.

// The limit on columns of parameters, and on those of metrics. A task's details show them all.
const MAX_COLUMNS = 30;

const NOT_FINITE = "not finite";

function tableColumns(page) {
  const { run, selection } = page;
  const { kind, metric, repeats, front } = run.status;
  const any = (test) => run.tasks.some(test);
  const hasSteps = Boolean(metric) && any((task) => task.hasEarlierBest);
  const showState = (state, task) =>
    [stateLabel(state), task.tags.filter((tag) => tag !== "front").map((tag) => tagLabel(tag))];
  const showItem = (label, task) =>
    task.labelByItem(run.formatItem(selection.query.foundItem(task) ?? task.items[0]));
  const isTagged = any((task) => task.tags.some((tag) => tag !== "front"));
  return [
    { key: "task", name: "#", read: (task) => task.id, width: 92 },
    { key: "state", name: "state", read: (t) => t.shownState, show: showState,
      note: (task) => task.remark && `: ${task.remark}`, width: isTagged ? 176 : 116 },
    front && { key: "front", name: "front", read: (task) => task.isOnFront || undefined,
      show: () => tagLabel("front", "yes"), width: 84 },
    ...(repeats ? trialColumns(run) : metric ? [scoreColumn(run)] : []),
    ...run.measureNames.map((name) =>
      ({ key: `measure.${name}`, name, read: (task) => task.measures.get(name) ?? undefined })),
    hasSteps && { key: "best-step", name: `best ${run.stepLabel}`, read: (task) => task.bestStep },
    kind === "queue" &&
      { key: "item", name: "item", read: (task) => task.itemLabel, show: showItem, width: 260 },
    ...[...run.paramNames].slice(0, MAX_COLUMNS).map((name) =>
      ({ key: `param.${name}`, name, read: (task) => task.params.get(name) })),
    ...metricColumns(run, hasSteps),
    ...(kind === "service" && isActive(run.status) ? replicaColumns(run) : []),
    !run.unknown.has("events") && { key: "time", name: "time",
      read: (task) => run.secondsOf(task.id), show: formatDuration },
    any((task) => task.attempts > 1) &&
      { key: "attempts", name: "attempts", read: (task) => task.attempts },
    any((task) => task.remark || task.stalledSeconds) && { key: "reason", name: "reason",
      read: (task) => task.remark ?? (task.stalledSeconds && "stalled"), width: 300,
      show: (remark, task) => remarkOn(page, task) },
  ].filter(Boolean);
}

const atStep = (run, field) => (task) =>
  task[field] !== undefined && ` at ${run.stepLabel} ${task[field]}`;

// A task that failed or diverged has no score, but its other cells are of its best step.
function scoreColumn(run) {
  const blank = ({ reached }) => reached !== undefined &&
    el("span.reached", { title: "Its best before it failed" }, `(${run.formatScore(reached)})`);
  const { name } = run.status.metric;
  return { key: "value", name, read: (t) => t.knownValue, note: atStep(run, "bestStep"), blank };
}

// Sorting by the mean ranks the trials that have none too, by their tasks' own values.
function trialColumns(run) {
  const { metric } = run.status;
  const trial = { key: "trial", name: "trial", read: (task) => task.trial, width: 80 };
  if (!metric) return [trial];
  const own = (task) => (Number.isNaN(task.ownValue) ? undefined : task.ownValue);
  return [
    trial,
    { key: "value", name: `mean ${metric.name}`, read: (t) => t.mean, rank: (t) => t.knownValue },
    { key: "std", name: "std", read: (task) => task.std, show: (std) => formatNumber(std, 2) },
    { ...scoreColumn(run), key: "own", read: own },
  ];
}

// The values of the best step come first, and then the last step with its values. A metric that is
// the same at both needs only one column.
function metricColumns(run, hasSteps) {
  const { status: { metric }, tasks, metricNames, atBestNames, measureNames, stepName } = run;
  const isShown = (name) =>
    name === metric?.name || measureNames.includes(name) || (hasSteps && name === stepName);
  const names = [...metricNames].slice(0, MAX_COLUMNS).filter((name) => !isShown(name));
  const hasChanged = (name) => tasks.some((t) => t.atBest.get(name) !== t.metrics.get(name));
  const atBest = names.filter((name) => hasSteps && atBestNames.has(name));
  const last = names.filter((name) => !atBest.includes(name) || hasChanged(name));
  const valueIn = (field, name) => (task) => {
    const value = task[field].get(name);
    return value === null ? NOT_FINITE : value;
  };
  const lastScore = (t) => (t.lastStep === undefined ? undefined : (t.lastValue ?? NOT_FINITE));
  return [
    ...atBest.map((name) => ({ key: `best.${name}`, name: `${name} at best`,
      read: valueIn("atBest", name), note: atStep(run, "bestStep") })),
    hasSteps && { key: "last-step", name: `last ${run.stepLabel}`, read: (task) => task.lastStep },
    hasSteps && { key: "last-value", name: `last ${metric.name}`, read: lastScore,
      note: atStep(run, "lastStep") },
    ...last.map((name) => ({ key: `last.${name}`, read: valueIn("metrics", name),
      name: metric && hasChanged(name) ? `last ${name}` : name })),
  ];
}

function replicaColumns({ status }) {
  const workers = new Map(status.workers.map((worker) => [worker.task, worker]));
  return [
    ["ready", (worker) => (worker.ready ? "yes" : "no")],
    ["worker", (worker) => worker.id],
    ["node", (worker) => worker.node],
    ["revision", (worker) => worker.revision],
    ["connections", (worker) => worker.usage.connections],
    ["GPU", (worker) => worker.usage.gpu_percent, (percent) => `${percent}%`],
    ["cores", (worker) => worker.usage.cpu, (cores) => cores.toFixed(2)],
    ["memory", (worker) => worker.usage.memory_bytes, formatBytes],
  ]
    .filter(([, get]) => [...workers.values()].some((worker) => get(worker) != null))
    .map(([name, get, show]) => {
      const read = ({ id }) => (workers.has(id) ? get(workers.get(id)) : null) ?? undefined;
      return { key: `replica.${name}`, name, read, show };
    });
}
