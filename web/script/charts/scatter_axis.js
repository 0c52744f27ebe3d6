// One axis of the scatter plot, for numbers or for categories. Dots without a value are at "none".

// Where "none" is, and where the axis then starts, in lengths of the rest.
const NONE_AT = -0.08;
const NONE_END = -0.14;

// The dots of one category are spread over this share of its width.
const JITTER = 0.5;

class ScatterAxis {
  // `axis` is the result for Plot. `best` is the best task that matches the filters, if any.
  constructor(quantity, dots, switches, best) {
    this.quantity = quantity;
    this.values = dots.map((dot) => this.readDot(dot));
    this.isNumeric = this.values.every((value) => value === undefined || typeof value === "number");
    const axis = this.isNumeric ? this.numberAxis(dots, switches, best) : this.categoryAxis();
    this.axis = { ...axis, title: clip(quantity.name, 40) };
    switches.show([axis]);
  }

  knownValuesOf({ tasks }) {
    return tasks.map(this.quantity.read)
      .filter((value) => value !== undefined && !Number.isNaN(value));
  }

  readDot(dot) {
    if (!dot.tasks) {
      const value = this.quantity.read(dot.task);
      return Number.isNaN(value) ? undefined : value;
    }
    const known = this.knownValuesOf(dot);
    return new Set(known).size > 1 && known.every(Number.isFinite) ? average(known) : known[0];
  }

  numberAxis(dots, switches, best) {
    const { group, goal, format, read } = this.quantity;
    const present = this.values.filter((value) => value !== undefined);
    const matching = this.values.filter((each, i) => each !== undefined && isMatchingDot(dots[i]));
    const numbers = matching.length > 0 ? matching : present;
    const limit = group === "Results" ? explosionLimit(numbers, best && read(best)) : Infinity;
    const fitted = switches.axisFor(numbers, { limit, goal });
    const { min, max, isLog } = fitted;
    const isWhole = numbers.every(Number.isInteger);
    const evenTicks = format ? timeTicks : isWhole ? wholeTicks : linearTicks;
    const numberTicks = isLog ? logTicks : evenTicks;
    if (present.length === dots.length) return { ...fitted, ticks: numberTicks, label: format };

    const at = (share) => (isLog ? min * (max / min) ** share : min + (max - min) * share);
    this.none = { at: at(NONE_AT), least: min, below: at(2 * NONE_END) };
    let spell;
    const ticks = (from, to, count) => {
      const numbered = present.length > 0 ? numberTicks(at(0.03), to, count) : [];
      spell = format ?? formatAmong(numbered);
      return [this.none.at, ...numbered];
    };
    const label = (value) => (value === this.none.at ? "none" : spell(value));
    return { ...fitted, min: at(NONE_END), ticks, label };
  }

  categoryAxis() {
    const texts = new Set(this.values.map(formatExactly));
    const hasNone = texts.delete(undefined);
    const levels = [...(hasNone ? [undefined] : []), ...[...texts].sort(textOrder)];
    this.indices = new Map(levels.map((text, i) => [text, i]));
    const ticks = (from, to, count) =>
      [...levels.keys()].filter((i) => i % Math.ceil(levels.length / (1.2 * count)) === 0);
    const shorten = clipAmong([...texts], levels.length > 4 ? 10 : 18);
    const label = (i) => shorten(levels[i] ?? "none");
    return { min: -0.5, max: levels.length - 0.5, ticks, label };
  }

  // A number below the axis must not pass for a missing one.
  placeOf({ index, id }) {
    const value = this.values[index];
    if (!this.isNumeric)
      return this.indices.get(formatExactly(value)) + JITTER * (((id * Math.SQRT2) % 1) - 0.5);
    if (value === undefined) return this.none.at;
    return this.none && value < this.none.least ? this.none.below : value;
  }

  spreadOf(dot) {
    return extent([this.placeOf(dot), ...(this.isNumeric ? this.knownValuesOf(dot) : [])]);
  }

  factOf({ index, tasks }) {
    const { name, group, format } = this.quantity;
    const value = this.values[index];
    this.format ??= format ?? formatAmong(this.values);
    return [tasks && group === "Results" ? `mean ${name}` : name,
      value === undefined ? "none" : clipMiddle(this.format(value), 60)];
  }
}
