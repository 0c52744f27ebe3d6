// Maps values to positions along an axis, and chooses the ticks.

// A parameter with at most this many distinct values has them evenly spaced.
const MAX_LEVELS = 8;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function extent(numbers) {
  let [min, max] = [Infinity, -Infinity];
  for (const number of numbers) {
    if (number < min) min = number;
    if (number > max) max = number;
  }
  return { min, max };
}

// True if many of the numbers would crowd into the first tenth of a linear scale.
function wantsLogScale(numbers) {
  const { min, max } = extent(numbers);
  const low = numbers.filter((number) => number < min + (max - min) / 10);
  return min > 0 && max / min >= 30 && low.length >= numbers.length * 0.4;
}

function multiples(min, max, step) {
  const first = Math.ceil(min / step);
  const count = clamp(Math.floor(max / step) - first + 1, 0, 50);
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

function linearTicks(min, max, count) {
  const least = (max - min) / count;
  const power = 10 ** Math.floor(Math.log10(least));
  return multiples(min, max, power * [1, 2, 5, 10].find((factor) => factor * power >= least));
}

function logTicks(min, max, count) {
  const [from, to] = [Math.log10(min), Math.log10(max)];
  if (to - from < 1) return linearTicks(min, max, count);
  const stride = Math.ceil((to - from) / count);
  const factors = to - from < count / 3 ? [1, 2, 5] : to - from < count / 2 ? [1, 3] : [1];
  return multiples(from - 1, to, stride)
    .flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)))
    .filter((tick) => tick >= min && tick <= max);
}

function durationTicks(min, max, count) {
  const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
  const least = (max - min) / count;
  const step = [...steps, 7200, 10800, 21600, 43200].find((each) => each >= least);
  return multiples(min, max, step ?? 86400 * Math.ceil(least / 86400));
}

// Both kinds of scale have the same interface. position() maps a value to between 0 and 1. `ticks`
// are pairs of a position and a label.
function scaleFor(values) {
  const isNumeric = values.every((value) => typeof value === "number");
  const distinct = new Map();
  for (const value of values) {
    distinct.set(isNumeric ? value : formatExactly(value), value);
    if (isNumeric && distinct.size > MAX_LEVELS) return new RangeScale(values);
  }
  return new LevelScale([...distinct.values()], isNumeric);
}

// The share of a RangeScale that sets off an end at which values lie that are off the scale.
const OFF_SCALE_SHARE = 0.09;

class RangeScale {
  // The scale is fitted to `numbers`. Those of `all` that lie beyond it share an end.
  constructor(numbers, all = numbers) {
    const { min, max } = extent(numbers);
    const isLog = wantsLogScale(numbers);
    this.isConstant = min === max;
    [this.transform, this.invert] = isLog ? [Math.log, Math.exp] : [Number, Number];

    // The axis is extended a little to include a round number just beyond either end.
    const reach = (this.transform(max) - this.transform(min)) * 0.06;
    const ends = [this.transform(min) - reach, this.transform(max) + reach].map(this.invert);
    const ticks = this.isConstant ? [min] : (isLog ? logTicks : linearTicks)(...ends, 8);
    this.from = this.transform(Math.min(min, ...ticks));
    this.length = this.transform(Math.max(max, ...ticks)) - this.from;
    const outer = extent(all);
    const [isBelow, isAbove] = [outer.min < min, outer.max > max];
    this.from -= isBelow * OFF_SCALE_SHARE * this.length;
    this.length *= 1 + (isBelow + isAbove) * OFF_SCALE_SHARE;
    const format = formatAmong(ticks);
    this.ticks = ticks.map((tick) => [this.position(tick), format(tick)]);
    if (isBelow) this.ticks.unshift([0, `▼${formatRoughly(outer.min, 1)}`]);
    if (isAbove) this.ticks.push([1, `▲${formatRoughly(outer.max, 1)}`]);
  }

  position(value) {
    if (this.isConstant) return 0.5;
    return clamp((this.transform(value) - this.from) / this.length || 0, 0, 1);
  }

  // Returns a short number that lies at the position, to within a pixel.
  valueAt(position) {
    const exact = this.invert(this.from + position * this.length);
    for (let digits = 1; digits < 17; digits++) {
      const rounded = Number(exact.toPrecision(digits));
      if (Math.abs(this.position(rounded) - position) < 0.002) return rounded;
    }
    return exact;
  }
}

class LevelScale {
  constructor(levels, isNumeric) {
    const byName = (a, b) => textOrder(formatExactly(a), formatExactly(b));
    this.levels = levels.sort(isNumeric ? (a, b) => a - b : byName);
    this.isNumeric = isNumeric;
    this.isConstant = levels.length < 2;
    this.positions = new Map(levels.map((v, i) => [formatExactly(v), (i + 0.5) / levels.length]));
    const stride = Math.ceil(levels.length / 12);
    const labelled = levels.filter((_, i) => i % stride === 0);
    const format = formatAmong(levels);
    this.ticks = labelled.map((level) => [this.position(level), format(level)]);
  }

  position(value) {
    return this.positions.get(formatExactly(value));
  }
}

const textOrder = new Intl.Collator("en", { numeric: true }).compare;
