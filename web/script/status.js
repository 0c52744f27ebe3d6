// Helpers that read a run's status. docs/reference/json.md describes its fields.

const TASK_STATES =
  ["succeeded", "pruned", "diverged", "failed", "cancelled", "paused", "running", "pending"];
const TASK_NOUNS = { sweep: "trial", service: "replica", queue: "task", job: "task" };

// With `repeats`, a trial is several tasks.
const taskNoun = ({ kind, repeats }) => (repeats ? "task" : TASK_NOUNS[kind]);

const isActive = (status) => ["running", "starting", "unsupervised"].includes(status.state);
const hasEnded = (state) => !["pending", "running", "paused"].includes(state);

// A queue counts its items, since batches split, and a service the replicas that are ready.
// `parts` are pairs of a state and a count. `total` is null for a run with no set end.
function progressOf({ kind, tasks, total, items, service, repeats }) {
  if (kind === "service") {
    const { ready, replicas } = service;
    return { title: "Ready", done: ready, total: replicas, parts: [["succeeded", ready]] };
  }
  if (kind === "queue") {
    const parts = [["succeeded", items.done], ["failed", items.failed]];
    return { title: "Items", done: items.done + items.failed, total: items.total, parts };
  }
  const parts = TASK_STATES.filter((state) => state !== "pending").map((s) => [s, tasks[s]]);
  const done = parts.reduce((sum, [state, count]) => sum + (hasEnded(state) ? count : 0), 0);
  return { title: `${capitalised(taskNoun({ kind, repeats }))}s`, done, total, parts };
}

const formatProgress = ({ done, total }) =>
  total ? `${formatCount(done)} / ${formatCount(total)}` : formatCount(done);

function progressBar({ total, parts }) {
  const whole = Math.max(total ?? 0, parts.reduce((sum, [, count]) => sum + count, 0));
  const segment = ([state, count]) =>
    count > 0 && el("i", { "data-state": state, style: { width: `${(100 * count) / whole}%` } });
  return el("div.bar", {}, parts.map(segment));
}

// The signature changes whenever a run that had ended is resumed, or is replaced by a new one.
const signatureOf = (status) =>
  JSON.stringify([status.created, status.state, status.revision, status.elapsed_seconds]);
