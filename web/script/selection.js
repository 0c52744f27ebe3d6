// The user's filters, and the hovered and the open task. The table and every chart share them.

class Selection {
  states = new Set();
  text = "";
  brushes = new Map(); // by an axis's key: {read, brush}
  isDragging = false; // a brush is being dragged, so views skip slow work
  opened = null; // the id of the task whose details are shown
  hovered = null;

  // `onChange` gets "filter" or "focus".
  constructor(onChange) {
    this.onChange = onChange;
  }

  get isFiltered() {
    return this.states.size > 0 || this.text.trim() !== "" || this.brushes.size > 0;
  }

  // Sets `isChosen` on every task, and `count` to the number that match the filters.
  mark(tasks) {
    const words = this.text.toLowerCase().split(/\s+/).filter(Boolean);
    const brushes = [...this.brushes.values()];
    this.count = 0;
    for (const task of tasks) {
      task.isChosen =
        (this.states.size === 0 || this.states.has(task.state)) &&
        brushes.every(({ read, brush }) => read(task) !== undefined && brush.has(read(task))) &&
        words.every((word) => task.mentions(word));
      this.count += task.isChosen;
    }
  }

  toggleState(state) {
    if (!this.states.delete(state)) this.states.add(state);
    this.onChange("filter");
  }

  search(text) {
    this.text = text;
    this.onChange("filter");
  }

  // A null brush removes the axis's brush.
  brush({ key, read }, brush, isDragging) {
    if (brush) this.brushes.set(key, { read, brush });
    else this.brushes.delete(key);
    this.isDragging = isDragging;
    this.onChange("filter");
  }

  clear() {
    this.states.clear();
    this.brushes.clear();
    this.search("");
  }

  open(id) {
    this.opened = id;
    this.onChange("focus");
  }

  hover(id) {
    if (id === this.hovered) return;
    this.hovered = id;
    this.onChange("focus");
  }

  isFocused(id) {
    return id === this.opened || id === this.hovered;
  }
}

// Returns at most `count` of the tasks, evenly spread. The sample changes little as tasks are
// added.
function sampleOf(tasks, count) {
  if (tasks.length <= count) return tasks;
  const golden = (Math.sqrt(5) - 1) / 2;
  return tasks.filter((task) => (task.id * golden) % 1 < count / tasks.length).slice(0, count);
}

// Adds tooltips, hovering and click-to-open to a chart. `pick` returns what lies under a pointer
// event, as {task, heading, facts}, or nothing. It may leave out either `task`, or `heading` and
// `facts`.
function makePickable(element, { run, selection }, pick) {
  const point = (event, found) => {
    element.classList.toggle("pointing", Boolean(found?.task));
    selection.hover(found?.task?.id ?? null);
    if (!found) return tooltip.hide();
    const { task, heading, facts } = found;
    const title = heading ?? [run.label(task.id), stateLabel(task.state)];
    tooltip.show(event, title, facts ?? factsOf(run, task));
  };
  element.addEventListener("pointermove", (e) => point(e, e.buttons ? null : pick(e)));
  element.addEventListener("pointerleave", (event) => point(event, null));
  let pressed = null;
  element.addEventListener("pointerdown", (event) => (pressed = event));
  element.addEventListener("click", (event) => {
    const task = pressed && !isDrag(pressed, event) && pick(event)?.task;
    if (task) selection.open(task.id);
  });
}

const isDrag = (from, to) => Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY) > 3;

// Tracks the drag that the `press` event starts. `onEnd` is told whether the pointer moved.
function followDrag(press, onMove, onEnd) {
  const watching = new AbortController();
  const listen = (type, listener) =>
    press.target.addEventListener(type, listener, { signal: watching.signal });
  let hasMoved = false;
  press.target.setPointerCapture(press.pointerId);
  listen("pointermove", (event) => {
    hasMoved ||= isDrag(press, event);
    if (hasMoved) onMove(event);
  });
  listen("lostpointercapture", () => {
    watching.abort();
    onEnd(hasMoved);
  });
}

function factsOf(run, task) {
  const params = [...task.params].slice(0, 10);
  return [
    task.hasValue && [run.status.metric.name, formatNumber(task.ownValue, 6)],
    task.mean !== undefined && [`mean of trial ${task.trial}`, formatMean(task.mean, task.std)],
    task.itemLabel && ["item", clip(task.itemLabel, 60)],
    ...params.map(([name, value]) => [name, clip(formatValue(value), 60)]),
  ].filter(Boolean);
}
