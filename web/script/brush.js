// A brush is the part of an axis that the user has selected. It holds values, not positions, so it
// keeps its meaning as the axis grows, and in a link.

// The position, below an axis, of a task that lacks a value.
const MISSING = -0.09;
const NONE_SPAN = [MISSING - 0.03, MISSING + 0.03];

class Brush {
  range = null; // the least and the most number, which may be infinite
  levels = new Set(); // other values, as formatExactly() gives them
  hasNone = false; // it includes the tasks without a value

  // Returns the brush between two positions on a scale of axis_scale.js. One that reaches an end of
  // a range of numbers also includes the values that appear beyond that end later.
  static between(scale, low, high) {
    const brush = new Brush();
    brush.hasNone = low < MISSING / 2;
    if (scale.levels) {
      const isInside = (level) => scale.position(level) >= low && scale.position(level) <= high;
      const inside = scale.levels.filter(isInside);
      if (!scale.isNumeric) brush.levels = new Set(inside.map(formatExactly));
      else if (inside.length > 0) brush.range = [inside[0], inside.at(-1)];
    } else if (high >= 0) {
      brush.range =
        [low <= 0 ? -Infinity : scale.valueAt(low), high >= 1 ? Infinity : scale.valueAt(high)];
    }
    return brush;
  }

  // Reads what toWords() gives, and skips anything else.
  static fromWords(words) {
    const brush = new Brush();
    for (const word of words) {
      const ends = word.split("..");
      const range = [Number(ends[0] || -Infinity), Number(ends[1] || Infinity)];
      if (word === "none") brush.hasNone = true;
      else if (word.startsWith(":")) brush.levels.add(word.slice(1));
      else if (ends.length === 2 && range[0] <= range[1]) brush.range = range;
    }
    return brush;
  }

  toWords() {
    const range = this.range?.map((end) => (Number.isFinite(end) ? end : "")).join("..");
    const levels = [...this.levels].map((level) => `:${level}`);
    return [range, ...levels, this.hasNone && "none"].filter(Boolean);
  }

  toString() {
    const [least, most] = this.range?.map(formatAmong(this.range)) ?? [];
    const [hasLeast, hasMost] = this.range?.map(Number.isFinite) ?? [];
    const range = !this.range ? null
      : hasLeast && hasMost ? (least === most ? least : `${least} to ${most}`)
      : hasLeast ? `${least} or more` : hasMost ? `${most} or less` : "any number";
    return [range, ...this.levels, this.hasNone && "none"].filter(Boolean).join(", ");
  }

  get isEmpty() {
    return !this.range && this.levels.size === 0 && !this.hasNone;
  }

  has(value) {
    if (value === undefined) return this.hasNone;
    const { range, levels } = this;
    if (range && typeof value === "number") return value >= range[0] && value <= range[1];
    return levels.has(formatExactly(value));
  }

  // Returns the lowest and the highest position that the brush covers, or null for none.
  spanOn(scale) {
    const ends = this.hasNone ? [...NONE_SPAN] : [];
    if (scale.levels) {
      const margin = 0.3 / scale.levels.length;
      for (const level of scale.levels.filter((each) => this.has(each)))
        ends.push(scale.position(level) - margin, scale.position(level) + margin);
    } else if (this.range) {
      const place = (end) => (Number.isFinite(end) ? scale.position(end) || 0 : end);
      ends.push(...this.range.map((end) => clamp(place(end), 0, 1)));
    }
    const { min, max } = extent(ends);
    return min <= max ? [min, max] : null;
  }
}

// An axis's key is "value" for the run's metric, or "param.NAME". Returns the function that reads a
// task's value on that axis, or undefined for any other key.
function axisReader(key) {
  if (key === "value") return (task) => task.knownValue;
  const name = key.slice("param.".length);
  return key.startsWith("param.") ? (task) => task.params.get(name) : undefined;
}

const axisName = (key, run) =>
  (key === "value" ? (run.status.metric?.name ?? key) : key.slice("param.".length));
