// What the charts share to sample tasks, and to point at, click and drag them.

// Returns at most `count` of the tasks, evenly spread. The sample changes little as tasks are
// added.
function sampleOf(tasks, count) {
  if (tasks.length <= count) return tasks;
  const golden = (Math.sqrt(5) - 1) / 2;
  return tasks.filter((task) => (task.id * golden) % 1 < count / tasks.length).slice(0, count);
}

// Adds tooltips, hovering and clicking to a chart. `pick` returns what lies under a pointer
// event, as {task, heading, facts}, or nothing. It may leave out either `task`, or `heading` and
// `facts`.
function makePickable(element, { run, selection }, pick) {
  const point = (event, found) => {
    element.classList.toggle("pointing", Boolean(found?.task));
    selection.hover(found?.task?.id ?? null);
    if (!found) return tooltip.hide();
    const { task, heading, facts } = found;
    const title = heading ?? [run.label(task.id), stateLabel(task.shownState)];
    tooltip.show(event, title, facts ?? factsOf(run, task));
  };
  element.addEventListener("pointermove", (e) => point(e, e.buttons ? null : pick(e)));
  element.addEventListener("pointerleave", (event) => point(event, null));
  let pressed = null;
  element.addEventListener("pointerdown", (event) => (pressed = event));
  element.addEventListener("click", (event) => {
    const task = pressed && !isDrag(pressed, event) && pick(event)?.task;
    if (task) selection.click(task.id, event);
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
    task.hasValue && [run.status.metric.name, run.formatScore(task.ownValue)],
    task.mean !== undefined && [`mean of trial ${task.trial}`,
      formatMean(task.mean, task.std, (mean) => run.formatScore(mean))],
    task.itemLabel && ["item", clipMiddle(task.itemLabel, 60)],
    ...params.map(([name, value]) => [name, clipMiddle(run.formatParam(name, value), 60)]),
  ].filter(Boolean);
}
