// Everything that tasks can be compared by.

// Returns undefined for a metric that is no objective.
const goalOf = ({ status }, name) =>
  [status.metric, ...(status.metrics ?? [])].find((metric) => metric?.name === name)?.goal;

// Each quantity has a `key` for the address, a `name`, a `group`, and `read`, which gives undefined
// for a task without it and NaN for a value that is not finite. An objective has a `goal`.
function quantitiesOf(run) {
  const { metric, revision } = run.status;
  const { measureNames, stepLabel } = run;
  const hasSteps = run.tasks.some((task) => task.hasEarlierBest);
  const isOther = (name) => name !== run.stepName && !COUNTER_NAME.test(name);
  const isPlain = (name) => name !== metric?.name && !measureNames.includes(name);
  const result = (key, name, read, goal) => ({ key, name, read, goal, group: "Results" });
  const from = (field, name) => (task) => {
    const value = task[field].get(name);
    return value === null ? NaN : value;
  };
  const last = (name) => (hasSteps ? `last ${name}` : name);
  const score = (task) => (Number.isNaN(task.ownValue) ? undefined : task.ownValue);
  const other = (key, name, read, format) => ({ key, name, read, format, group: "Other" });
  return [
    ...[...run.paramNames].map((name) =>
      ({ key: `param.${name}`, name, read: (task) => task.params.get(name), group: "Parameters" })),
    metric && result("value", metric.name, score, metric.goal),
    ...measureNames.map((name) =>
      result(`measure.${name}`, name, from("measures", name), goalOf(run, name))),
    ...(hasSteps ? [...run.atBestNames] : []).filter((name) => isOther(name) && isPlain(name))
      .map((name) => result(`best.${name}`, `${name} at best`, from("atBest", name))),
    ...[...run.metricNames].filter((name) => isOther(name) && (hasSteps || isPlain(name)))
      .map((name) => result(`last.${name}`, last(name), from("metrics", name))),
    hasSteps && other("best_step", `best ${stepLabel}`, (task) => task.bestStep),
    metric && other("last_step", `last ${stepLabel}`, (task) => task.lastStep),
    !run.unknown.has("events") && other("time", "time", (t) => run.secondsOf(t.id), formatDuration),
    revision > 1 && other("revision", "revision", (task) => task.revision),
    other("state", "state", (task) => task.shownState),
    other("task", run.noun, (task) => task.id),
  ].filter(Boolean);
}
