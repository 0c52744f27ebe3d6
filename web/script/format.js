// Formats numbers, durations and other values for people.

// A number with no more digits than this was probably typed or printed so, and is never rounded.
const TYPED_DIGITS = 6;

// Cells and tooltips have room for at least this many letters of a value.
const VALUE_LETTERS = 24;

function formatNumber(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  if (Number.isSafeInteger(value)) return String(value);
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  return size < 1e-4 || size >= 1e6 ? rounded.toExponential() : String(rounded);
}

// Formats a parameter or a metric with every digit.
const formatExactly = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function formatValue(value) {
  if (value === undefined || Number.isNaN(value)) return "";
  return typeof value === "number" ? formatNumber(value) : formatExactly(value);
}

// Returns a function like formatValue() for values that are shown together, such as those of a
// column or an axis. A number gets more than `digits` digits if it has been typed that way, or if
// rounding would hide how it differs from another of the values, or from 1. A long text loses the
// start that it shares with the others.
function formatAmong(values, digits = 4) {
  let sorted, trim;
  return (value) => {
    if (!Number.isFinite(value)) {
      const text = formatValue(value);
      if (text.length <= VALUE_LETTERS) return text;
      trim ??= trimAmong(values.map(formatValue), VALUE_LETTERS);
      return trim(text);
    }
    if (Number(value.toPrecision(TYPED_DIGITS)) === value) return formatNumber(value, TYPED_DIGITS);
    sorted ??= new Float64Array(values.filter(Number.isFinite)).sort();
    const below = sorted[countWhile(sorted, (each) => each < value) - 1];
    const above = sorted[countWhile(sorted, (each) => each <= value)];
    const others = [below, above, Math.sign(value)].filter((other) => other !== undefined);
    const magnitude = Math.floor(Math.log10(Math.abs(value)));
    const isAlike = (n) => others.some((other) => other.toPrecision(n) === value.toPrecision(n) ||
      Math.abs(other - value) < 10 ** (magnitude + 1 - n) / 2);
    let enough = digits;
    while (enough < 17 && isAlike(enough)) enough++;
    return formatNumber(value, enough);
  };
}

// Returns a function that drops the start that all texts longer than `length` share, such as their
// folder. It drops no more than makes a text fit, and keeps the first letters of the word that
// differs.
function trimAmong(texts, length) {
  const [first, ...others] = new Set(texts.filter((text) => text.length > length));
  let shared = others.length > 0 ? first : "";
  for (const text of others) while (!text.startsWith(shared)) shared = shared.slice(0, -1);
  const word = shared.slice(-Math.floor(length / 3)).match(/[\p{L}\d]*$/u)[0];
  return (text) => {
    const start = Math.min(shared.length - word.length, text.length - length + 1);
    return start > 1 && text.startsWith(shared) ? `…${text.slice(start)}` : text;
  };
}

// Returns a function like clip() that keeps what tells the texts apart.
function clipAmong(texts, length) {
  const trim = trimAmong(texts, length);
  return (text) => clipMiddle(trim(text), length);
}

function clipMiddle(text, length) {
  const tail = Math.floor((length - 1) / 2);
  return text.length > length ? clip(text, length - tail) + text.slice(text.length - tail) : text;
}

// Counts by bisection the leading elements that pass the test.
function countWhile(sorted, test) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(sorted[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

const countFormat = new Intl.NumberFormat("en");
const formatCount = (count) => countFormat.format(count);
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatDuration(seconds) {
  if (!Number.isFinite(seconds)) return "";
  if (seconds === 0) return "0s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
  const at = units.findIndex(([size]) => whole >= size);
  const [[large, largeUnit], [small, smallUnit]] = units.slice(at);
  const rest = Math.floor((whole % large) / small);
  return `${Math.floor(whole / large)}${largeUnit}${rest ? ` ${rest}${smallUnit}` : ""}`;
}

function formatAge(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  return seconds < 60 ? "just now" : `${formatDuration(seconds).split(" ")[0]} ago`;
}

const formatTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, units.length - 1);
  return `${formatNumber(bytes / 1024 ** power, 3)} ${units[power]}`;
}

const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const joinWithDots = (parts) => parts.filter(Boolean).join(" · ");
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const formatMean = (mean, std, format = formatAmong([], 5)) =>
  format(mean) + (std == null ? "" : ` ± ${formatNumber(std, 2)}`);
