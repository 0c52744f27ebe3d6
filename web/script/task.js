// One task, from a row of the coordinator's "tasks" call. Parameters and metrics are kept in Maps,
// since their names may be any text.

function flatten(params, prefix = "", flat = new Map()) {
  for (const [key, value] of Object.entries(params ?? {})) {
    const isGroup = value instanceof Object && !Array.isArray(value);
    if (isGroup && Object.keys(value).length > 0) flatten(value, `${prefix}${key}.`, flat);
    else flat.set(prefix + key, value);
  }
  return flat;
}

// The end of the reason of a batch that failed, and whose halves became tasks.
const SPLIT_REASON = /; split into tasks (\d+) and (\d+)$/;

class Task {
  stalledSeconds = undefined;
  percentile = NaN; // from 0 for the worst value in the run to 1 for the best

  constructor(entry, hasMetric) {
    this.id = entry.task;
    this.state = entry.state;
    this.attempts = entry.attempts;
    this.value = hasMetric ? (entry.value ?? NaN) : NaN;
    this.ownValue = this.value;
    this.trial = entry.trial; // undefined without `repeats`
    this.excluded = entry.excluded; // why it cannot be the best, whatever its value
    this.isOnFront = entry.on_front === true;
    this.measures = new Map(Object.entries(entry.measures ?? {})); // for `metrics` and `require`
    this.reached = entry.reached ?? undefined;
    this.revision = entry.revision ?? undefined;
    this.reason = entry.reason ?? undefined;
    this.halves = this.reason?.match(SPLIT_REASON)?.slice(1).map(Number); // if it was split
    this.shownState = this.halves && this.state === "cancelled" ? "split" : this.state;
    this.isAdded = entry.added === true;
    this.params = flatten(entry.params);
    this.metrics = new Map(Object.entries(entry.metrics ?? {}));
    this.atBest = new Map(Object.entries(entry.at_best ?? {}));
    this.bestStep = entry.best_step ?? undefined;
    this.lastStep = entry.last_step ?? undefined;
    this.lastValue = entry.last_value ?? undefined;
    this.items = entry.items ?? (entry.item === null ? [] : [entry.item]);
    this.itemCount = this.items.length;
  }

  // With `repeats`, a task is ranked by the mean of its trial, once there is one.
  joinTrial({ mean, std, excluded, on_front }) {
    this.value = mean ?? this.ownValue;
    this.mean = mean;
    this.std = std;
    this.excluded = excluded;
    this.isOnFront = on_front === true;
  }

  // Those of TASK_TAGS that apply.
  get tags() {
    const tags = [];
    if (this.stalledSeconds !== undefined) tags.push("stalled");
    if (this.state === "paused" && this.reason === "paused by hand") tags.push("by-hand");
    if (this.isAdded) tags.push("added");
    if (this.isOnFront) tags.push("front");
    return tags;
  }

  get isExcluded() {
    return Boolean(this.excluded);
  }

  // Why it did not succeed, or else why its values keep it from being the best.
  get remark() {
    return this.reason ?? (this.measures.size > 0 ? this.excluded : undefined);
  }

  get hasValue() {
    return !Number.isNaN(this.value);
  }

  get knownValue() {
    return this.hasValue ? this.value : undefined;
  }

  get hasEarlierBest() {
    return this.bestStep !== undefined && this.bestStep !== this.lastStep;
  }

  get itemLabel() {
    return this.labelByItem(this.items[0]);
  }

  labelByItem(item) {
    const more = this.itemCount > 1 ? ` and ${formatCount(this.itemCount - 1)} more` : "";
    return this.itemCount ? item + more : undefined;
  }
}
