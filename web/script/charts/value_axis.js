// Fits an axis to a metric's values, so that a task that explodes leaves the others readable.

// A value has exploded if it is this many times the usual size. Positive values get more room,
// since a logarithmic axis can show them.
const EXPLODED_RATIO = { positive: 100, signed: 20 };
const MAX_SPARED_RATIO = 1e4;

// Returns the size above which a value has exploded, given each task's usual value. Values that
// spread over many powers of ten get more room. So does `spared`, the best task's value, because
// one task may be far better than all the others.
function explosionLimit(usual, spared = 0, isPositive = extent(usual).min >= 0) {
  const all = new Float64Array(usual).map(Math.abs).sort();
  const sizes = all.subarray(countWhile(all, (size) => size === 0));
  if (sizes.length === 0) return Infinity;
  const [quartile, median] = [0.25, 0.5].map((at) => sizes[Math.floor(at * (sizes.length - 1))]);
  const spread = median / quartile;
  const ratio = Math.max(EXPLODED_RATIO[isPositive ? "positive" : "signed"], spread ** 3);
  const size = Math.abs(spared);
  return Math.max(median * ratio, size <= median * MAX_SPARED_RATIO ? 2 * size : 0);
}

// Leaves out the numbers beyond the limit, unless too little would be left to make an axis of.
function withoutExploded(numbers, limit) {
  if (numbers.every((number) => Math.abs(number) <= limit)) return numbers;
  const kept = numbers.filter((number) => Math.abs(number) <= limit);
  const { min, max } = extent(kept);
  return min < max ? kept : numbers;
}

// Returns an axis for Plot that covers the numbers with a small margin.
function axisAround(numbers, isLog) {
  const { min, max } = numbers.length > 0 ? extent(numbers) : { min: 0, max: 1 };
  if (isLog) {
    const margin = min < max ? (max / min) ** 0.04 : 2;
    return { isLog, min: Math.max(min / margin, 1e-300), max: Math.min(max * margin, 1e300) };
  }
  const margin = (max - min) * 0.04 || Math.abs(max) * 0.1 || 1;
  return { min: clamp(min - margin, -1e300, 1e299), max: clamp(max + margin, -1e299, 1e300) };
}

// Returns 1 for a value above the axis, -1 for one below it, and otherwise 0.
const sideOf = ({ min, max }, value) => (value > max) - (value < min);

// Brings a value close enough to the axis for a canvas to draw a line to it.
function drawable({ min, max, isLog }, value) {
  if (!Number.isFinite(value)) return NaN;
  if (isLog) return value > 0 ? value : min / 1e3;
  return clamp(value, min - 100 * (max - min), max + 100 * (max - min));
}

const showAllSwitch = (page, prefix) =>
  new Switch(page, `${prefix}all`, "show all", "Include the values that are far off the scale");

// The buttons that shape the axes of a view's values, with the settings PREFIXzoom, PREFIXall and
// PREFIXlog. An axis is logarithmic if that suits its numbers, until the user chooses.
class AxisSwitches {
  constructor(page, prefix) {
    const make = (name, label, title) => new Switch(page, prefix + name, label, title);
    this.all = showAllSwitch(page, prefix);
    this.zoom = make("zoom", "zoom", "Show only the better half of the values");
    this.log = make("log", "log", "Use a logarithmic scale");
    this.elements = [this.all, this.zoom, this.log].map(({ element }) => element);
  }

  // `limit` is from explosionLimit(). `goal` is the metric's, if it has one that allows zooming.
  axisFor(all, { limit = Infinity, goal }) {
    const usual = withoutExploded(all, limit);
    let numbers = this.all.choice ? all : usual;
    const isZoomed = Boolean(goal && this.zoom.choice);
    if (isZoomed) {
      const [sorted, half] = [Float64Array.from(numbers).sort(), Math.ceil(numbers.length / 2)];
      numbers = [...(goal === "maximize" ? sorted.slice(-half) : sorted.slice(0, half))];
    }
    const positive = numbers.filter((number) => number > 0);
    const canBeLog = positive.length > 0;
    const isLog = canBeLog && (this.log.choice ?? wantsLogScale(numbers));
    const hasExploded = usual.length < all.length;
    const axis = axisAround(isLog ? positive : numbers, isLog);
    return { ...axis, canBeLog, hasExploded, isZoomed, goal };
  }

  // Offers the buttons that would change any of the axes.
  show(axes) {
    const logarithmic = axes.filter(({ canBeLog }) => canBeLog);
    this.all.show(axes.some(({ hasExploded }) => hasExploded));
    this.zoom.show(axes.some(({ goal }) => goal));
    this.log.show(logarithmic.length > 0, logarithmic.every(({ isLog }) => isLog));
  }
}

// Formats a value that is off the scale, of which only the size matters.
function formatRoughly(value, digits = 3) {
  if (Math.abs(value) < 1e5) return formatNumber(value, 3);
  return Number(value.toPrecision(digits)).toExponential();
}

// durationTicks() has no steps below a tenth of a second.
const timeTicks = (min, max, count) =>
  (max - min < 1 ? linearTicks : durationTicks)(min, max, count);
