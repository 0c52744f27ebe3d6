// Pure functions on curves. Points are {x, y}, in order of x, and y may be NaN or infinite.

// Returns the exponential moving average of a stored curve's values, which forgets over `width`
// steps. A point of a thinned curve counts as the mean of the reports that it stands for.
function smoothed({ steps, values, means }, width) {
  let [sum, total] = [0, 0];
  return values.map((value, i) => {
    if (!Number.isFinite(value) || values.length === 1) return value;
    const decay = Math.exp(-Math.abs(steps[i] - steps[i > 0 ? i - 1 : 1]) / width);
    sum = sum * decay + (1 - decay) * (means?.[i] ?? value);
    total = total * decay + (1 - decay);
    return sum / total;
  });
}

// Returns for each point of `curve` the step that `other`, of the same task, had reached by then.
function stepsAlong(curve, other) {
  return curve.rows.map((row) => {
    const i = Math.max(countWhile(other.rows, (each) => each <= row) - 1, 0);
    if (!other.means || i + 1 === other.rows.length) return other.steps[i];
    const share = Math.max(row - other.rows[i], 0) / (other.rows[i + 1] - other.rows[i]);
    const step = other.steps[i] + share * (other.steps[i + 1] - other.steps[i]);
    return Number.isInteger(other.steps[i]) ? Math.floor(step) : step;
  });
}

// Returns for how long the attempts had run by a time. Pauses and waits do not count.
function runningTime(attempts, time) {
  const part = ({ start, end }, i) =>
    clamp(time - start, 0, i === attempts.length - 1 ? Infinity : end - start);
  return attempts.reduce((sum, attempt, i) => sum + part(attempt, i), 0);
}

// Buffered reports arrive together, though they were made since the ones before. This spreads them
// over that time, or since `start`.
function spreadTimes(times, start) {
  const spread = [];
  for (let first = 0, end = 0; first < times.length; first = end) {
    while (times[end] === times[first]) end++;
    const from = Math.min(times[first - 1] ?? start, times[first]);
    for (let left = end - first - 1; left >= 0; left--)
      spread.push(times[first] - ((times[first] - from) * left) / (end - first));
  }
  return spread;
}

function nearestIndex(points, x) {
  const after = Math.min(countWhile(points, (point) => point.x < x), points.length - 1);
  return after > 0 && x - points[after - 1].x < points[after].x - x ? after - 1 : after;
}

// Interpolates between the points, and returns NaN outside them.
function valueAt(points, x) {
  const i = countWhile(points, (point) => point.x <= x);
  const [from, to] = [points[i - 1], points[i]];
  if (from?.x === x) return from.y;
  return from && to ? from.y + ((to.y - from.y) * (x - from.x)) / (to.x - from.x) : NaN;
}

// Returns the mean of several curves. Each point also has the `low` and the `high` value, and the
// `count` of the curves that have a finite value there.
function meanOf(curves) {
  const xs = [...new Set(curves.flat().map(({ x }) => x))].sort((a, b) => a - b);
  return xs.map((x) => {
    const values = curves.map((points) => valueAt(points, x)).filter(Number.isFinite);
    const { min, max } = extent(values);
    return { x, y: average(values), low: min, high: max, count: values.length };
  });
}

const average = (numbers) => numbers.reduce((sum, each) => sum + each, 0) / numbers.length;

// Returns each run of consecutive points that pass the test.
function stretchesOf(points, test) {
  const stretches = [];
  points.forEach((point, i) => {
    if (!test(point)) return;
    if (i > 0 && stretches.at(-1)?.at(-1) === points[i - 1]) stretches.at(-1).push(point);
    else stretches.push([point]);
  });
  return stretches;
}

// Returns the size that a curve has when nothing has gone wrong. A loss is largest at first, and
// may spend most of its steps exploded.
function usualSize(values) {
  const sizes = Float64Array.from(values).map(Math.abs).sort();
  return Math.max(Math.abs(values[0]), sizes[(sizes.length - 1) >> 2]);
}
