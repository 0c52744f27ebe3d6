// The fragment of the page's address, as in "#digits?q=lr>0.01&open=8". It holds the name of a run
// and the fields that selection.js defines, so that reloading, Back and links keep what is shown.

// Browsers refuse a page that rewrites its address much more often than this.
const REWRITE_PAUSE_MS = 150;

const address = {
  gesture: null, // what the newest entry of the history was made by, while that goes on
  timer: null,
  unwritten: null,

  read() {
    const [name, ...query] = location.hash.slice(1).split("?");
    return { name, fields: new URLSearchParams(query.join("?")) };
  },

  // Adds an entry to the history. Consecutive calls with the same `gesture`, such as one for each
  // letter typed, share one entry.
  write(name, fields, gesture = null) {
    const readable = (text) => encodeURIComponent(text).replace(/%(2C|2F|3A)/g, decodeURIComponent);
    const query = [...fields].map((pair) => pair.map(readable).join("=")).join("&");
    const fragment = `#${name}${query && `?${query}`}`;
    if (gesture && gesture === this.gesture) {
      this.unwritten = fragment;
      this.timer ??= setTimeout(() => this.flush(), REWRITE_PAUSE_MS);
      return;
    }
    this.endGesture();
    if (new URL(fragment, location.href).hash === location.hash) return;
    this.gesture = gesture;
    this.change("pushState", fragment);
  },

  endGesture() {
    this.flush();
    this.gesture = null;
  },

  // The user has gone to another entry, which must not get what was meant for the last one.
  abandonGesture() {
    this.unwritten = null;
    this.endGesture();
  },

  flush() {
    clearTimeout(this.timer);
    if (this.unwritten) this.change("replaceState", this.unwritten);
    this.timer = this.unwritten = null;
  },

  change(method, fragment) {
    try {
      history[method](null, "", fragment);
    } catch {
      // A report in a sandboxed frame has no address of its own, and works without one.
    }
  },
};

// Reads task numbers such as "3, 8, 12-15". Returns the `ids` in the order given, and the
// `mistakes`, which are the words that are neither a number nor a range.
function parseNumbers(text) {
  const [ids, mistakes] = [new Set(), []];
  for (const word of new Set(text.replace(/\s*[-–]\s*/g, "-").split(/[\s,]+/).filter(Boolean))) {
    const [, from, to = from] = word.match(/^#?(\d+)(?:-#?(\d+))?$/) ?? [];
    const [first, last] = [Math.min(from, to), Math.max(from, to)];
    if (!(first >= 1 && first <= MAX_ENTRIES)) mistakes.push(word);
    else for (let id = first; id <= Math.min(last, MAX_ENTRIES); id++) ids.add(id);
  }
  return { ids: [...ids], mistakes };
}

function formatNumbers(ids, separator = ", ") {
  const runs = [];
  for (const id of ids) {
    if (runs.at(-1)?.last === id - 1) runs.at(-1).last = id;
    else runs.push({ first: id, last: id });
  }
  const join = ({ first, last }) => `${first}${last - first > 1 ? "-" : separator}${last}`;
  return runs.map((run) => (run.first === run.last ? run.first : join(run))).join(separator);
}
