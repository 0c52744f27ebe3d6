// One chart of curves, which marks what it cannot draw and tells the values under the pointer.
//
// A line has a `label`, the `tasks` that it stands for, its `points`, the `raw` points if those are
// smoothed, and each task's own points as `sources`. It has a `colour` unless it is in the
// background, and a `dash` and a `metric` if the chart has several metrics.

const MAX_TOOLTIP_LINES = 12;
const MAX_TOOLTIP_PARAMS = 8;
const MAX_REMARKS = 3;
const GAP_LANES = 4;
const GAP_LANE_HEIGHT = 16;
const LINE_HIT_RADIUS = 14;

class CurveChart {
  lines = [];
  cursor = null; // the `label` and `metric` of the line that is pointed at, and the `x` on it

  // `onRange` is given the title of the horizontal axis and the two ends to zoom to, or nothing.
  constructor(page, title, onRange) {
    this.page = page;
    this.onRange = onRange;
    this.plot = new Plot(page, `Curves of ${title}`, (...all) => this.paintBehind(...all),
      (...all) => this.paintMarks(...all));
    this.note = el("p.note");
    this.remarks = el("p.remarks");
    this.element = el("figure.curve", {}, el("figcaption", { title }, title), this.plot.element,
      this.note, this.remarks);
    const { canvas } = this.plot;
    makePickable(canvas, page, (event) => this.pick(event));
    makeKeyboardPickable(this.plot, page, (by) => this.move(by));
    for (const type of ["pointerleave", "blur"])
      canvas.addEventListener(type, () => this.point(null));
    this.plot.onDragAcross((min, max) => this.zoomTo(min, max));
    canvas.addEventListener("keydown",
      keyListener({ "+": () => this.zoomIn(), "-": () => onRange() }));
  }

  // `along` has the horizontal axis's `title`, `isTime`, and the `range` to show, if not all. With
  // no lines, the first of `remarks` takes the place of the chart.
  show(lines, { along, switches, goal, remarks }) {
    this.lines = lines;
    this.along = along;
    this.plot.element.hidden = lines.length === 0;
    this.note.hidden = lines.length > 0;
    refill(this.note, withCode(remarks[0] ?? ""));
    if (lines.length === 0) return refill(this.remarks);

    // Lines in the background of chosen ones are only there to be clicked.
    const fitted = lines.filter((line) => line.isFitted);
    this.fitted = fitted.length > 0 ? fitted : lines;
    this.x = this.horizontalAxis();
    this.y = this.verticalAxis(switches, goal);
    this.findMarks();
    refill(this.remarks,
      [...this.describeMarks(), ...remarks].map((text) => el("span", {}, withCode(text))));
    const coloured = lines.filter(({ colour }) => colour);
    this.plot.show(this.x, this.y, coloured.map((line) => this.datasetOf(line)));
  }

  horizontalAxis() {
    const { title, isTime, range } = this.along;
    const { min, max } =
      range ?? extent(this.fitted.flatMap(({ points }) => [points[0].x, points.at(-1).x]));
    const isWhole = this.fitted.every(({ points }) => points.every(({ x }) => Number.isInteger(x)));
    const ends = min < max ? { min, max } : { min: isTime ? 0 : min - 1, max: max + 1 };
    const marks = isTime ? { ticks: timeTicks, label: formatDuration }
      : isWhole && { ticks: wholeTicks };
    return { ...ends, ...marks, title, hidesGrid: true };
  }

  verticalAxis(switches, goal) {
    const inView = (points) =>
      points.filter(({ x, y }) => Number.isFinite(y) && !sideOf(this.x, x)).map(({ y }) => y);
    const curves = this.fitted.flatMap(({ sources }) => sources.map(inView))
      .filter((values) => values.length > 0);
    const all = curves.flat();
    const sizes = curves.map(usualSize);
    const isPositive = extent(all).min >= 0;
    const mayGrow = goal !== "minimize" || !isPositive;
    const limit = explosionLimit(sizes, mayGrow ? curves[0]?.at(-1) : 0, isPositive);

    // What an exploding curve passes on its way up must not stretch the axis either.
    const peaks = curves.map(extent).map(({ min, max }) => Math.max(-min, max));
    const calm = peaks.filter((peak) => peak <= limit);
    const reach = Math.max(extent(calm).max, ...sizes.filter((size) => size <= limit));
    return switches.axisFor(all, { limit: calm.length > 0 ? reach : limit, goal });
  }

  datasetOf({ points, colour, dash }) {
    const data = points.map(({ x, y }) => ({ x, y: drawable(this.y, y) }));
    const isAlone = (i) => isNaN(data[i - 1]?.y) && isNaN(data[i + 1]?.y);
    const hasDots = data.some((_, i) => isAlone(i));
    return {
      data,
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 1.6,
      borderDash: dash ?? [],
      pointRadius: hasDots ? data.map((_, i) => (isAlone(i) ? 3 : 0)) : 0,
    };
  }

  // `gaps` are the stretches without a finite value, and `peaks` the farthest point of each stretch
  // that is off the scale. With "zoom" the user knows that half of the values are.
  findMarks() {
    [this.gaps, this.peaks] = [[], []];
    for (const line of this.fitted) {
      line.sources.forEach((source, i) => {
        const label = joinWords([`#${line.tasks[i].id}`, line.metric]);
        const points = source.filter(({ x }) => !sideOf(this.x, x));
        for (const stretch of stretchesOf(points, ({ y }) => !Number.isFinite(y))) {
          const text = [...new Set(stretch.map(({ y }) => spellValue(y)))].join(" or ");
          this.gaps.push({ line, label, text, from: stretch[0].x, to: stretch.at(-1).x });
        }
        for (const side of this.y.isZoomed ? [] : [1, -1]) {
          const isOff = ({ y }) => Number.isFinite(y) && sideOf(this.y, y) === side;
          const farther = (a, b) => (side * b.y > side * a.y ? b : a);
          for (const stretch of stretchesOf(points, isOff)) {
            const from = this.exitOf(points[points.indexOf(stretch[0]) - 1], stretch[0]);
            this.peaks.push({ line, label, side, from, y: stretch.reduce(farther).y });
          }
        }
      });
    }
  }

  // Returns the x at which a line leaves the chart on its way to a point that is off the scale.
  exitOf(from, to) {
    const { min, max, isLog } = this.y;
    const [start, edge, end] = [from?.y, clamp(to.y, min, max), to.y]
      .map((y) => (isLog ? Math.log(drawable(this.y, y)) : drawable(this.y, y)));
    return Number.isNaN(start) ? to.x : from.x + ((to.x - from.x) * (edge - start)) / (end - start);
  }

  describeMarks() {
    const list = (marks, sign, describe) => {
      const labels = [...new Set(marks.map(({ label }) => label))];
      const own = (label) => marks.filter((mark) => mark.label === label);
      const parts = labels.slice(0, MAX_REMARKS).map((label) => `${label} ${describe(own(label))}`);
      const more = labels.length > MAX_REMARKS ? `, and ${labels.length - MAX_REMARKS} more` : "";
      return marks.length > 0 ? [`${sign} ${parts.join(", ")}${more}`] : [];
    };
    const when = ({ from, to }) =>
      `${this.formatPlace(from)}${to > from ? ` to ${this.formatX(to)}` : ""}`;
    const farthest = (peaks) => peaks.reduce((a, b) => (Math.abs(b.y) > Math.abs(a.y) ? b : a));
    return [
      ...list(this.peaks, "▲ Off the scale:", (peaks) =>
        `reaches ${formatRoughly(farthest(peaks).y)}`),
      ...list(this.gaps, "×", ([first, ...rest]) =>
        joinWords([`is ${first.text} at ${when(first)}`, rest.length > 0 && "and again later"])),
    ];
  }

  formatX(x) {
    return this.along.isTime ? formatDuration(x) : formatNumber(x, 6);
  }

  formatPlace(x) {
    return this.along.isTime ? this.formatX(x) : `${this.along.title} ${this.formatX(x)}`;
  }

  // Returns the pixels of a point, or of the edge beyond which it lies.
  pixelsOf({ x, y }) {
    const { scales } = this.plot.chart;
    const top = Number.isFinite(y) ? scales.y.getPixelForValue(drawable(this.y, y)) : scales.y.top;
    return { left: scales.x.getPixelForValue(x), top: clamp(top, scales.y.top, scales.y.bottom) };
  }

  pathOf(points, read = ({ y }) => y, path = new Path2D()) {
    const { x, y } = this.plot.chart.scales;
    for (const point of points)
      path.lineTo(x.getPixelForValue(point.x), y.getPixelForValue(drawable(this.y, read(point))));
    return path;
  }

  stroke(context, points) {
    for (const stretch of stretchesOf(points, ({ y }) => Number.isFinite(y)))
      context.stroke(this.pathOf(stretch));
  }

  paintBehind(context, x, y) {
    clipTo(context, x, y);
    context.lineWidth = 1;
    for (const { points, isFitted } of this.lines.filter((line) => !line.colour)) {
      context.fillStyle = context.strokeStyle = theme.get(isFitted ? "dimmed" : "border");
      this.stroke(context, points);
      if (points.length > 1 || !Number.isFinite(points[0].y)) continue;
      circleAround(context, this.pixelsOf(points[0]), 2);
      context.fill();
    }
    for (const { points, raw, colour, sources } of this.lines.filter((line) => line.colour)) {
      context.fillStyle = context.strokeStyle = colour;
      context.globalAlpha = 0.16;
      const bands = sources.length > 1 ? stretchesOf(points, ({ count }) => count > 0) : [];
      for (const stretch of bands) {
        const upper = this.pathOf(stretch, ({ high }) => high);
        context.fill(this.pathOf(stretch.reverse(), ({ low }) => low, upper));
      }
      context.globalAlpha = 0.25;
      for (const source of raw ? sources : []) this.stroke(context, source);
    }
  }

  paintMarks(context, x, y) {
    if (this.lines.length === 0) return;
    const { selection } = this.page;
    context.save();
    clipTo(context, x, y);
    for (const line of this.lines) {
      const isFocused = line.tasks.some(({ id }) => selection.isFocused(id));
      if (!isFocused || this.lines.length === 1) continue;
      context.strokeStyle = line.colour ?? theme.get("text");
      context.lineWidth = 2.8;
      context.setLineDash(line.dash ?? []);
      this.stroke(context, line.points);
    }
    context.restore();
    this.paintGaps(context, x, y);
    for (const { line, side, from } of this.peaks) {
      context.fillStyle = line.colour ?? theme.get("muted");
      paintArrow(context, x.getPixelForValue(from), side > 0 ? y.top : y.bottom, 0, side);
    }
    for (const { points, colour, tasks } of this.fitted) {
      const isPaused = tasks.some(({ state }) => state === "paused");
      if (!isPaused || sideOf(this.x, points.at(-1).x)) continue;
      paintPaused(context, this.pixelsOf(points.at(-1)), 4, colour ?? theme.get("faint"));
    }
    this.paintCursor(context, y);
  }

  // Each task's gaps are rows of crosses in a lane at the top.
  paintGaps(context, x, y) {
    const labels = [...new Set(this.gaps.map(({ label }) => label))];
    this.gaps.forEach(({ line, label, text, from, to }, i) => {
      const [left, right] = [from, to].map((end) => x.getPixelForValue(end));
      const top = y.top + GAP_LANE_HEIGHT * (0.3 + (labels.indexOf(label) % GAP_LANES));
      context.fillStyle = context.strokeStyle = line.colour ?? theme.get("faint");
      context.globalAlpha = line.colour ? 0.1 : 0;
      context.fillRect(left - 1, y.top, right - left + 2, y.height);
      context.globalAlpha = 1;
      context.lineWidth = 1.6;
      for (let at = left; at <= right; at += 14)
        context.stroke(new Path2D(`M${at - 3} ${top - 3}l6 6m0 -6l-6 6`));
      if (labels.length > GAP_LANES || this.gaps[i - 1]?.label === label) return;
      const caption = `${label} ${text}`;
      const hasRoom = left - x.left > context.measureText(caption).width + 14;
      paintLabel(context, caption, left, top, hasRoom ? -1 : 1);
    });
  }

  paintCursor(context, y) {
    const readings = this.cursor ? this.readings() : [];
    if (readings.length === 0) return;
    context.fillStyle = theme.get("faint");
    context.fillRect(Math.round(this.pixelsOf({ x: this.cursor.x }).left), y.top, 1, y.height);
    for (const { line, point } of readings.filter((each) => Number.isFinite(each.point.y))) {
      context.fillStyle = line.colour ?? theme.get("text");
      circleAround(context, this.pixelsOf(point), 3.5);
      context.fill();
    }
  }

  get pointedLine() {
    return this.lines.find(({ label, metric }) =>
      label === this.cursor?.label && metric === this.cursor.metric);
  }

  // The point at the cursor of the line that is pointed at, and of those in colour that reach it.
  readings() {
    const { x } = this.cursor;
    const pointed = this.pointedLine;
    const reaches = ({ points, colour }) => colour && x >= points[0].x && x <= points.at(-1).x;
    const others = this.lines.filter((line) => line !== pointed && reaches(line));
    return [pointed ?? [], others].flat().slice(0, MAX_TOOLTIP_LINES).map((line) => {
      const i = nearestIndex(line.points, x);
      return { line, point: line.points[i], raw: line.raw?.[i], isPointed: line === pointed };
    });
  }

  // Moves the cursor to a point of a line, and returns what makePickable() wants.
  point(line, at) {
    this.cursor = line && { label: line.label, metric: line.metric, x: at.x };
    this.plot.repaintOverlay();
    if (!line) return null;
    const here = this.pixelsOf(at);
    const readings = this.readings().sort((a, b) => b.point.y - a.point.y || 0);
    const format = formatAmong(readings.map(({ point }) => point.y));
    const spell = (value) => (Number.isFinite(value) ? format(value) : spellValue(value));
    const facts = readings.map(({ line: { colour, label, metric }, point, raw, isPointed }) => [
      el(isPointed ? "b.key" : "span.key", {},
        el("i", { style: { color: colour ?? theme.get("text") } }), joinWords([label, metric])),
      [spell(point.y), el("small", {}, joinWithDots([
        point.count > 1 && `${spell(point.low)} to ${spell(point.high)} in ${point.count}`,
        raw && `raw ${spell(raw.y)}`,
        Math.abs(this.pixelsOf(point).left - here.left) > 2 && `at ${this.formatX(point.x)}`,
      ]))],
    ]);
    const heading = capitalised(this.formatPlace(at.x));
    return { task: line.tasks[0], heading, facts: [...facts, ...this.introduce(line)], ...here };
  }

  // Returns the tooltip's last fact, which says whose line is pointed at.
  introduce({ label, tasks: [task] }) {
    const { run } = this.page;
    const params = [...task.params].slice(0, MAX_TOOLTIP_PARAMS)
      .map(([name, value]) => `${name}=${clipMiddle(run.formatParam(name, value), VALUE_LETTERS)}`);
    const item = task.itemLabel && clipMiddle(task.itemLabel, 60);
    const about = joinWithDots([`${label} ${task.shownState}`, item, ...params]);
    return this.lines.length > 1 ? [[el("span.whose", {}, about), ""]] : [];
  }

  pick({ offsetX, offsetY }) {
    const { x } = this.plot.chart.scales;
    const at = x.getValueForPixel(clamp(offsetX, x.left, x.right));
    const reach = (4 * (x.max - x.min)) / x.width;
    let best = { distance: Infinity };
    const consider = (line, point, drawn = point) => {
      const { left, top } = this.pixelsOf(drawn);
      const distance = Math.hypot(left - offsetX, top - offsetY) + (line.colour ? 0 : 3);
      const isInReach = line.colour || (distance < LINE_HIT_RADIUS && !sideOf(this.y, point.y));
      if (isInReach && distance < best.distance && !sideOf(this.x, point.x))
        best = { line, point, distance };
    };
    for (const line of this.lines) {
      const { points } = line;
      const nearest = points[nearestIndex(points, at)];
      const y = valueAt(points, at);
      consider(line, nearest, Number.isFinite(y) ? { x: at, y } : nearest);
      const from = countWhile(points, (point) => point.x < at - reach);
      for (let i = from; points[i]?.x <= at + reach; i++) consider(line, points[i]);
    }
    const found = this.point(best.line, best.point);
    return found && { ...found, task: best.distance < LINE_HIT_RADIUS ? found.task : undefined };
  }

  // Up and down go through the lines in the order of the legend.
  move({ across, up }) {
    if (this.lines.length === 0) return null;
    const { lines, pointedLine } = this;
    const line = lines.at(pointedLine ? (lines.indexOf(pointedLine) - up) % lines.length : 0);
    const inView = line.points.filter(({ x }) => !sideOf(this.x, x));
    const points = inView.length > 0 ? inView : line.points;
    let i = this.cursor ? nearestIndex(points, this.cursor.x) : -1;
    i = clamp(i + across, 0, points.length - 1);

    // Reports can share a time, and the cursor knows only that.
    while (across > 0 && i + 1 < points.length && points[i].x === this.cursor?.x) i++;
    return this.point(line, points[i]);
  }

  zoomTo(min, max) {
    const digits = clamp(Math.ceil(Math.log10(Math.abs(max) / (max - min))) + 3, 3, 15);
    const round = (end) => Number(end.toPrecision(digits));
    if (min < max) this.onRange([this.along.title, round(min), round(max)]);
  }

  zoomIn() {
    const { min, max } = this.x;
    const middle = this.cursor?.x ?? (min + max) / 2;
    this.zoomTo((min + middle) / 2, (middle + max) / 2);
  }
}

const spellValue = (value) => (Number.isNaN(value) ? "NaN" : value > 0 ? "∞" : "-∞");
const joinWords = (words) => words.filter(Boolean).join(" ");
