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

class Task {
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
    this.params = flatten(entry.params);
    this.metrics = new Map(Object.entries(entry.metrics ?? {}));
    this.atBest = new Map(Object.entries(entry.at_best ?? {}));
    this.bestStep = entry.best_step ?? undefined;
    this.lastStep = entry.last_step ?? undefined;
    this.lastValue = entry.last_value ?? undefined;
    this.items = entry.items ?? (entry.item === null ? [] : [entry.item]);
    this.itemCount = entry.item_count ?? this.items.length;
  }

  // With `repeats`, a task is ranked by the mean of its trial, once there is one.
  joinTrial({ mean, std, excluded, on_front }) {
    this.value = mean ?? this.ownValue;
    this.mean = mean;
    this.std = std;
    this.excluded = excluded;
    this.isOnFront = on_front === true;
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
    const more = this.itemCount > 1 ? ` and ${formatCount(this.itemCount - 1)} more` : "";
    return this.itemCount ? this.items[0] + more : undefined;
  }

  mentions(word) {
    this.text ??= [this.id, this.state, this.remark, ...this.items]
      .concat([...this.params].map(([name, value]) => `${name}=${formatExactly(value)}`))
      .join("\n")
      .toLowerCase();
    return this.text.includes(word);
  }
}
