// Parallel coordinates: an axis for each parameter that varies, and a line for each task. Dragging
// along an axis makes a brush, which filters all tasks, including those that are not drawn.

const MAX_AXES = 24;
const MIN_AXIS_GAP = 80;
const AXIS_HIT_RADIUS = 16;
const PARALLEL_MARGIN = { top: 40, right: 64, bottom: 14, left: 64 };
const MARGIN_LETTERS = 8;

// More lines than this would be unreadable and slow. A tenth of the lines go to the best tasks, and
// the rest to a sample.
const MAX_LINES = { matching: 1000, chosen: 20, dragging: 200, dimmed: 150 };

class ParallelView {
  axes = [];
  lines = [];

  constructor(page) {
    this.page = page;
    const description = { role: "img", "aria-label": "Parallel coordinates" };
    [this.back, this.middle, this.front] = [{}, {}, description].map((p) => el("canvas", p));
    this.keys = new BrushKeys(page);
    this.stack = el("div.stack", {}, this.back, this.middle, this.front, this.keys.element);
    this.card = new Card("parallel", "Parameters", this.stack);
    this.all = showAllSwitch(page, "parallel.");
    this.card.tools.append(this.all.element, el("span.ramp", {}, "worse", el("i"), "better"));
    this.element = this.card.element;
    makePickable(this.front, page, (event) => this.pick(event));
    this.front.addEventListener("pointerdown", (event) => this.startBrush(event));
    this.front.addEventListener("pointermove", (event) =>
      this.front.classList.toggle("brushing", Boolean(this.axisNear(event))));
    const observer = new ResizeObserver(() =>
      this.axes.length > 1 && this.stack.clientWidth !== this.width && this.draw({ data: true }));
    observer.observe(this.stack);
    page.signal.addEventListener("abort", () => observer.disconnect());
  }

  render(changes) {
    const { run } = this.page;
    if (this.showsAll !== this.all.choice) changes = { data: true };
    this.showsAll = this.all.choice;
    if (changes.data) this.axes = this.makeAxes();
    this.element.hidden =
      run.paramNames.size === 0 || (this.axes.length < 2 && run.endedWithoutValues);
    this.card.showNote(this.axes.length < 2 && "Too few parameters vary so far.");
    this.card.tools.hidden ||= run.ranked.length === 0;
    const { left, right } = PARALLEL_MARGIN;
    this.stack.style.minWidth = `${left + (this.axes.length - 1) * MIN_AXIS_GAP + right}px`;
    if (this.axes.length > 1) this.draw(changes);
  }

  makeAxes() {
    const { run } = this.page;
    const { tasks } = run;
    const make = (key, name, makeScale) => {
      const read = axisReader(key);
      const values = tasks.map(read).filter((value) => value !== undefined);
      return { key, name, read, scale: makeScale(values), hasGaps: values.length < tasks.length };
    };
    const axes = [];
    for (const name of run.paramNames) {
      if (axes.length === MAX_AXES) break;
      const axis = make(`param.${name}`, name, scaleFor);
      if (!axis.scale.isConstant || axis.hasGaps) axes.push(axis);
    }
    this.all.show(false);
    if (run.ranked.length === 0 || axes.length === 0) return axes;
    return [...axes, make("value", run.status.metric.name, (all) => this.scoreScale(all))];
  }

  scoreScale(all) {
    const usual = withoutExploded(all, explosionLimit(all, this.page.run.ranked[0].value));
    this.all.show(usual.length < all.length);
    return new RangeScale(this.showsAll ? all : usual, all);
  }

  layout() {
    const { top, right, bottom, left } = PARALLEL_MARGIN;
    [this.width, this.height] = [this.stack.clientWidth, this.stack.clientHeight];
    this.gap = (this.width - left - right) / (this.axes.length - 1);
    this.axes.forEach((axis, i) => (axis.x = Math.round(left + i * this.gap) + 0.5));
    const lowest = this.axes.some((axis) => axis.hasGaps) ? MISSING : 0;
    this.length = (this.height - top - bottom) / (1 - lowest);
  }

  yOf(position) {
    return PARALLEL_MARGIN.top + (1 - position) * this.length;
  }

  positionAt(axis, y) {
    return clamp(1 - (y - PARALLEL_MARGIN.top) / this.length, bottomOf(axis), 1);
  }

  lineOf(task) {
    const yOn = ({ read, scale }) =>
      this.yOf(read(task) === undefined ? MISSING : scale.position(read(task)));
    return { task, ys: this.axes.map(yOn) };
  }

  clearCanvas(canvas) {
    const size = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
  }

  stroke(context, { ys }, colour) {
    context.strokeStyle = colour;
    context.beginPath();
    context.moveTo(this.axes[0].x, ys[0]);
    for (let i = 1; i < ys.length; i++) {
      const middle = this.axes[i].x - this.gap / 2;
      context.bezierCurveTo(middle, ys[i - 1], middle, ys[i], this.axes[i].x, ys[i]);
    }
    context.stroke();
  }

  draw({ data, filter }) {
    const { isFiltered } = this.page.selection;
    if (data) this.layout();
    if (data || isFiltered !== this.wasFiltered) this.drawDimmed(isFiltered);
    this.wasFiltered = isFiltered;
    if (data || filter) {
      this.drawMatches();
      this.keys.show(this.axes);
    }
    const context = this.clearCanvas(this.front);
    this.drawFocused(context);
    for (const axis of this.axes) this.drawAxis(context, axis);
  }

  drawDimmed(isFiltered) {
    const context = this.clearCanvas(this.back);
    const tasks = isFiltered ? this.page.run.tasks : [];
    context.globalAlpha = 0.6;
    for (const task of sampleOf(tasks, MAX_LINES.dimmed)) {
      this.stroke(context, this.lineOf(task), theme.get("dimmed"));
    }
  }

  drawMatches() {
    const { run, selection } = this.page;
    const most = selection.isDragging ? MAX_LINES.dragging : MAX_LINES.matching;
    const unvalued = run.tasks.filter((task) => !task.hasValue);
    const matches = [...run.ranked, ...unvalued].filter((task) => task.isMatch);
    const drawn =
      [...matches.slice(0, most / 10), ...sampleOf(matches.slice(most / 10), most * 0.9)];
    this.lines = drawn.reverse().map((task) => this.lineOf(task));

    const context = this.clearCanvas(this.middle);
    const alpha = clamp(6 / Math.sqrt(drawn.length), 0.2, 0.9);
    context.lineWidth = drawn.length > 60 ? 1 / devicePixelRatio : 1.5;
    for (const line of this.lines) {
      context.globalAlpha = alpha * (line.task.percentile > 0.9 ? 1.5 : 0.85);
      const isPlain = run.ranked.length === 0;
      this.stroke(context, line, isPlain ? theme.get(line.task.state) : colourOf(line.task));
    }
    const share = `${formatCount(drawn.length)} of ${formatCount(matches.length)} lines drawn. `;
    refill(this.card.hint, drawn.length < matches.length && share,
      el("span.pointer", {}, "Drag along an axis to filter."),
      el("span.keys", {}, "↑ ↓ select, with Shift they extend, and Delete clears."));
  }

  drawFocused(context) {
    const { run, selection, colours } = this.page;
    colours.assign();
    for (const task of colours.compared.slice(0, MAX_LINES.chosen)) {
      for (const [width, colour] of [[5, theme.get("card")], [2.5, colours.of(task)]]) {
        context.lineWidth = width;
        this.stroke(context, this.lineOf(task), colour);
      }
    }
    for (const task of [selection.opened, selection.hovered].map((id) => run.byId.get(id))) {
      if (!(task?.id > 0)) continue;
      for (const [width, colour] of [[5, "card"], [2, "text"]]) {
        context.lineWidth = width;
        this.stroke(context, this.lineOf(task), theme.get(colour));
      }
    }
  }

  drawAxis(context, axis) {
    const { x, scale } = axis;
    const isLast = axis === this.axes.at(-1);
    const isOuter = isLast || axis === this.axes[0];
    context.fillStyle = theme.get("faint");
    context.fillRect(x - 0.5, this.yOf(1), 1, this.length);
    this.drawBrush(context, axis);

    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    context.font = `600 12px ${theme.get("font")}`;
    const room = isOuter ? Math.min(this.gap, 2 * PARALLEL_MARGIN.left) : this.gap;
    paintLabel(context, clipMiddle(axis.name, Math.floor(room / 7.5)), x, 14, 0);
    context.font = `11px ${theme.get("font")}`;

    // Labels that are too long for the margin go to the other side. Numbers are never cut short.
    const isNumber = (label) => !Number.isNaN(Number(label));
    const labels = scale.ticks.map(([, label]) => label);
    const isInMargin = isOuter && labels.every((label) => label.length <= MARGIN_LETTERS);
    const letters = clamp(Math.floor(this.gap / 8), MARGIN_LETTERS, VALUE_LETTERS);
    const shorten = clipAmong(labels, letters);
    const side = isOuter && isLast === isInMargin ? 1 : -1;
    const ticks = [...scale.ticks, ...(axis.hasGaps ? [[MISSING, "none"]] : [])];
    for (const [position, label] of ticks) {
      const y = Math.round(this.yOf(position));
      context.fillStyle = theme.get("faint");
      context.fillRect(x - 3, y, 6, 1);
      paintLabel(context, isNumber(label) ? label : shorten(label), x, y, side);
    }
  }

  spanOf(axis) {
    return this.page.selection.brushes.get(axis.key)?.spanOn(axis.scale);
  }

  drawBrush(context, axis) {
    const span = this.dragged?.key === axis.key ? this.dragged.span : this.spanOf(axis);
    if (!span) return;
    context.beginPath();
    context.roundRect(axis.x - 6, this.yOf(span[1]), 12, (span[1] - span[0]) * this.length, 3);
    context.fillStyle = theme.get("brush");
    context.strokeStyle = theme.get("accent");
    context.lineWidth = 1.5;
    context.fill();
    context.stroke();
  }

  axisNear(event) {
    return this.axes.find((axis) => Math.abs(axis.x - event.offsetX) <= AXIS_HIT_RADIUS);
  }

  // A drag that starts on a brush moves it. A click removes the brush, or else selects the label
  // under it.
  startBrush(press) {
    const axis = this.axisNear(press);
    if (!axis || press.button !== 0) return;
    const { selection } = this.page;
    const from = this.positionAt(axis, press.offsetY);
    const old = this.spanOf(axis);
    const isMove = old && from > old[0] && from < old[1];
    let brush = null;
    const onMove = (event) => {
      const to = this.positionAt(axis, event.offsetY);
      const shift = isMove && clamp(to - from, bottomOf(axis) - old[0], 1 - old[1]);
      const span = isMove ? old.map((end) => end + shift) : [from, to].sort((a, b) => a - b);
      this.dragged = { key: axis.key, span };
      brush = Brush.between(axis.scale, ...span);
      selection.brush(axis.key, brush, { isDragging: true });
    };
    followDrag(press, onMove, (hasMoved) => {
      this.dragged = null;
      if (!hasMoved && !old && (axis.scale.levels || from < MISSING / 2))
        brush = Brush.between(axis.scale, ...bandsOf(axis).find(([, high]) => from <= high));
      selection.brush(axis.key, brush);
    });
  }

  pick(event) {
    const at = (event.offsetX - this.axes[0].x) / this.gap;
    const left = Math.floor(at);
    if (this.axisNear(event) || left < 0 || left >= this.axes.length - 1) return null;
    const rise = riseAt(at - left);
    let [task, least] = [null, 8];
    for (const { ys, ...line } of this.lines) {
      const distance = Math.abs(ys[left] + rise * (ys[left + 1] - ys[left]) - event.offsetY);
      if (distance <= least) [task, least] = [line.task, distance];
    }
    return task && { task };
  }
}

const bottomOf = (axis) => (axis.hasGaps ? NONE_SPAN[0] : 0);

// The label gets a background, so that it can be read over the lines. `side` is -1 for left of `x`,
// 0 for centred, and 1 for right.
function paintLabel(context, text, x, y, side) {
  const width = context.measureText(text).width + 6;
  const middle = x + side * (width / 2 + 7);
  context.beginPath();
  context.roundRect(middle - width / 2, y - 7, width, 15, 4);
  context.fillStyle = theme.get("label-background");
  context.fill();
  context.fillStyle = theme.get("text");
  context.fillText(text, middle, y + 1);
}

// Returns the share of its rise that a line has made at a share of the way from one axis to the
// next. It inverts the Bézier curve of stroke() by bisection.
function riseAt(across) {
  let [low, high] = [0, 1];
  while (high - low > 1e-3) {
    const t = (low + high) / 2;
    if (1.5 * t * (1 - t) + t ** 3 < across) low = t;
    else high = t;
  }
  return low * low * (3 - 2 * low);
}
