// Helpers that read a run's status. docs/reference/json.md describes its fields.

const TASK_STATES =
  ["succeeded", "pruned", "diverged", "failed", "cancelled", "paused", "running", "pending"];

// A batch that failed and was split in two is "cancelled" to the coordinator.
const SHOWN_STATES = TASK_STATES.flatMap((s) => (s === "cancelled" ? ["split", s] : [s]));

// What a task can be besides its state, by the word to search for, with a label and its meaning.
const TASK_TAGS = new Map([
  ["stalled", ["stalled", "It has been idle for far longer than the others ever are."]],
  ["by-hand", ["by hand", "It stays paused until `drover resume` names it."]],
  ["added", ["added", "It was added with `drover add`."]],
  ["front", ["Pareto front", "It is on the Pareto front: no other is as good in every objective."]],
]);

function tagLabel(tag, text) {
  const [label, title] = TASK_TAGS.get(tag);
  return el("span.tag", { "data-tag": tag, title }, text ?? label);
}

const TASK_NOUNS = { sweep: "trial", service: "replica", queue: "task", job: "task" };

// With `repeats`, a trial is several tasks.
const taskNoun = ({ kind, repeats }) => (repeats ? "task" : TASK_NOUNS[kind]);

const isActive = (status) => ["running", "starting", "unsupervised"].includes(status.state);
const hasEnded = (state) => !["pending", "running", "paused"].includes(state);

// A queue counts its items, since batches split, and a service the replicas that are ready.
// `parts` are pairs of a state and a count. `total` is null for a run with no set end. `word`
// takes the place of the counts.
function progressOf({ kind, tasks, total, items, service, repeats }) {
  if (kind === "service") {
    const { ready, replicas, sleep } = service;
    const word = ["asleep", "waking"].includes(sleep) ? sleep : null;
    const title = word ? "Service" : "Ready";
    return { title, word, done: ready, total: replicas, parts: [["succeeded", ready]] };
  }
  if (kind === "queue") {
    const parts = [["succeeded", items.done], ["failed", items.failed],
      ["cancelled", items.cancelled ?? 0]];
    const done = parts.reduce((sum, [, count]) => sum + count, 0);
    return { title: "Items", done, total: items.total, parts };
  }
  const parts = TASK_STATES.filter((state) => state !== "pending").map((s) => [s, tasks[s]]);
  const done = parts.reduce((sum, [state, count]) => sum + (hasEnded(state) ? count : 0), 0);
  return { title: `${capitalised(taskNoun({ kind, repeats }))}s`, done, total, parts };
}

const formatProgress = ({ word, done, total }) =>
  word ?? (total ? `${formatCount(done)} / ${formatCount(total)}` : formatCount(done));

function progressBar({ total, parts }) {
  const whole = Math.max(total ?? 0, parts.reduce((sum, [, count]) => sum + count, 0));
  const segment = ([state, count]) =>
    count > 0 && el("i", { "data-state": state, style: { width: `${(100 * count) / whole}%` } });
  return el("div.bar", {}, parts.map(segment));
}

// The signature changes whenever a run that had ended is resumed, steered or replaced.
const signatureOf = ({ created, state, revision, elapsed_seconds, tasks }) =>
  JSON.stringify([created, state, revision, elapsed_seconds, tasks]);
