// A chart with a dot for each task, coloured by its rank. Tasks that do not match the filters are
// grey, paused ones are hollow, and those beyond an axis are arrows at its end.
//
// dotOf() makes a dot. The mean of repeats also has all its `tasks`,
// and `xSpread` and `ySpread`, each with a `min` and a `max`.

// With more dots than this, they are small squares, which are much quicker to draw.
const MAX_ROUND_DOTS = 1000;
const MAX_LABELLED_DOTS = 12;
const DOT_HIT_RADIUS = 20;

class DotChart {
  dots = [];

  constructor(page, description) {
    this.page = page;
    this.plot = new Plot(page, description, (...all) => this.paint(...all),
      (context) => this.paintFocus(context));
    this.legend = el("div.legend");
    this.elements = [this.plot.element, this.legend];
    makePickable(this.plot.canvas, page, (event) => this.pick(event));
    makeKeyboardPickable(this.plot, page, (by) => this.move(by));
  }

  // The axes and the lines are as for Plot. `describeDot` gives the first facts of a dot's tooltip.
  show(dots, x, y, lines, describeDot = () => []) {
    const isZoomed = x.isZoomed || y.isZoomed;
    Object.assign(this, { dots, x, y, isZoomed, describeDot, placedFor: null });
    this.plot.show(x, y, lines);
    let [hasFront, hasPaused, hasRepeats, offScale] = [false, false, false, 0];
    for (const dot of dots.filter(isMatchingDot)) {
      hasFront ||= dot.task.isOnFront;
      hasPaused ||= dot.task.state === "paused";
      hasRepeats ||= dot.tasks !== null;
      offScale += dot.isOff;
    }
    const key = (mark, text) => el("span.key", {}, mark, text);
    refill(this.legend,
      hasFront && key(el("i.ringed"), "Pareto front"),
      hasPaused && key(el("i.hollow"), "paused"),
      hasRepeats && key("┼ ", "mean and range of repeats"),
      offScale > 0 && !isZoomed && key("▲ ", `${formatCount(offScale)} off the scale`));
  }

  get isCrowded() {
    return this.dots.length > MAX_ROUND_DOTS;
  }

  get radius() {
    return this.isCrowded ? 1.5 : this.dots.length > 150 ? 2.5 : 4;
  }

  // Gives each dot its pixels, which change only with the axes or the size of the chart.
  place(x, y) {
    const area = [x.left, x.right, y.top, y.bottom].join();
    if (area === this.placedFor) return;
    this.placedFor = area;
    for (const dot of this.dots) {
      dot.isOff = sideOf(this.x, dot.x) !== 0 || sideOf(this.y, dot.y) !== 0;
      dot.left = x.getPixelForValue(clamp(dot.x, x.min, x.max));
      dot.top = y.getPixelForValue(clamp(dot.y, y.min, y.max));
    }
  }

  paint(context, x, y) {
    this.place(x, y);
    const { radius } = this;
    const [matching, special, dimmed] = [new ShapesByColour(), [], []];
    for (const dot of this.dots) {
      const { task, isOff } = dot;
      const isMatch = isMatchingDot(dot);
      if (isOff && (!isMatch || this.isZoomed)) continue;
      if (!isMatch) dimmed.push(dot);
      else if (isOff || task.isOnFront || task.state === "paused") special.push(dot);
      else matching.add(colourOf(task), dot);
    }
    const layers = [[theme.get("dimmed"), dimmed],
      ...[...matching.groups].sort(([, [a]], [, [b]]) => rankOf(a) - rankOf(b))];
    if (this.isCrowded) this.paintCrowd(context, layers);
    else this.paintRound(context, layers, x, y);
    for (const dot of special) this.paintSpecial(context, dot, Math.max(radius, 2.5));
  }

  paintRound(context, layers, x, y) {
    this.paintSpreads(context, x, y);
    for (const [colour, dots] of layers) {
      context.fillStyle = colour;
      for (const dot of dots) {
        circleAround(context, dot, this.radius);
        context.fill();
      }
    }
  }

  // Setting pixels takes a fraction of the time that thousands of shapes would.
  paintCrowd(context, layers) {
    const [width, height] = [this.plot.chart.width, this.plot.chart.height].map(Math.ceil);
    if (!(width > 0 && height > 0)) return;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (const [colour, dots] of layers) {
      const { r, g, b } = Chart.helpers.color(colour).rgb;
      const [pixel] = new Uint32Array(Uint8Array.of(r, g, b, 255).buffer);
      for (const { left, top } of dots) {
        const at = Math.round(top) * width + Math.round(left);
        pixels[at] = pixels[at - 1] = pixels[at - width] = pixels[at - width - 1] = pixel;
      }
    }
    const sheet = new OffscreenCanvas(width, height);
    sheet.getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(sheet, 0, 0);
  }

  paintSpreads(context, x, y) {
    context.save();
    clipTo(context, x, y);
    context.globalAlpha = 0.55;
    for (const dot of this.dots.filter((each) => each.tasks && isMatchingDot(each))) {
      const ends = (scale, { min, max }) =>
        [min, max].map((end) => scale.getPixelForValue(clamp(end, scale.min, scale.max)));
      const [[left, right], [bottom, top]] = [ends(x, dot.xSpread), ends(y, dot.ySpread)];
      context.fillStyle = colourOf(dot.task);
      context.fillRect(left, dot.top - 0.75, right - left, 1.5);
      context.fillRect(dot.left - 0.75, top, 1.5, bottom - top);
    }
    context.restore();
  }

  paintSpecial(context, dot, radius) {
    const { task, left, top } = dot;
    context.fillStyle = colourOf(task);
    if (dot.isOff)
      return paintArrow(context, left, top, sideOf(this.x, dot.x), sideOf(this.y, dot.y));
    if (task.state === "paused") paintPaused(context, dot, radius - 0.3, colourOf(task));
    else {
      circleAround(context, dot, radius);
      context.fill();
    }
    if (!task.isOnFront) return;
    Object.assign(context, { strokeStyle: theme.get("text"), lineWidth: 1.2 });
    circleAround(context, dot, radius + 1.5);
    context.stroke();
  }

  paintFocus(context) {
    const { selection, colours } = this.page;
    if (selection.chosen.size === 0 && (selection.opened ?? selection.hovered) === null) return;
    colours.assign();
    const compared = new Set(colours.compared.map(({ id }) => id));
    const idIn = ({ id, tasks }, test) =>
      (tasks ? tasks.find((task) => test(task.id))?.id : test(id) && id);
    const [isCompared, isFocused] = [(id) => compared.has(id), (id) => selection.isFocused(id)];
    for (const dot of this.dots) {
      const [chosen, focused] = [idIn(dot, isCompared), idIn(dot, isFocused)];
      if (!chosen && !focused) continue;
      context.strokeStyle = (!focused && colours.of(dot.task)) || theme.get("text");
      context.lineWidth = 2;
      circleAround(context, dot, this.radius + 4);
      context.stroke();
      const { left, top } = dot;
      const side = left > this.plot.chart.width - 70 ? -1 : 1;
      if (chosen && compared.size <= MAX_LABELLED_DOTS)
        paintLabel(context, `#${chosen}`, left + side * this.radius, Math.max(top, 8), side);
    }
  }

  describe(dot) {
    const { run } = this.page;
    const own = this.describeDot(dot);
    const isNew = ([name]) => !own.some(([other]) => other === name);
    const { task, left, top } = dot;
    return { task, left, top, facts: [...own, ...factsOf(run, task).filter(isNew)] };
  }

  get reachable() {
    return this.dots.filter((dot) => isMatchingDot(dot) && !(dot.isOff && this.isZoomed));
  }

  pick({ offsetX, offsetY }) {
    let [best, least] = [null, DOT_HIT_RADIUS];
    for (const dot of this.reachable) {
      if (Math.abs(dot.left - offsetX) > least) continue;
      const distance = Math.hypot(dot.left - offsetX, dot.top - offsetY);
      if (distance < least) [best, least] = [dot, distance];
    }
    return best && this.describe(best);
  }

  // The keys go through the dots in the order of either axis, from the best.
  move({ across, up }) {
    const dots = this.reachable;
    if (dots.length === 0) return null;
    const current = dots.find(({ id }) => id === this.cursor);
    let dot = dots.reduce((a, b) => (rankOf(b) > rankOf(a) ? b : a));
    if (current || !Number.isFinite(across)) {
      dots.sort((a, b) => (up ? b.top - a.top : a.left - b.left) || a.id - b.id);
      dot = dots[clamp(dots.indexOf(current) + (up || across), 0, dots.length - 1)];
    }
    this.cursor = dot.id;
    return this.describe(dot);
  }
}

// Every member is there from the start, which keeps thousands of dots quick.
const dotOf = (task, x, y, index = 0) =>
  ({ id: task.id, task, tasks: null, index, x, y, left: NaN, top: NaN, isOff: false });

const rankOf = ({ task }) => (task.hasValue ? task.percentile : -1);

const isMatchingDot = ({ task, tasks }) => tasks?.some((each) => each.isMatch) ?? task.isMatch;
