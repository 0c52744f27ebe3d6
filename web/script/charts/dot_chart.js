// A chart with a dot for each task, coloured by its rank. Tasks that do not match the filters are
// grey, paused ones are hollow, and those beyond an axis are arrows at its end.
//
// A dot has `x`, `y`, a `task` and perhaps `facts`. The mean of repeats also has all its `tasks`,
// and `xSpread` and `ySpread`, each with a `min` and a `max`.

// With more dots than this, they are small squares, which are much quicker to draw.
const MAX_ROUND_DOTS = 1000;
const MAX_DIMMED_DOTS = 2000;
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

  // The axes and the lines are as for Plot.
  show(dots, x, y, lines) {
    Object.assign(this, { dots, x, y, placedFor: null });
    this.plot.show(x, y, lines);
    const matching = dots.filter(isMatchingDot);
    const offScale = matching.filter((dot) => dot.isOff && !y.isZoomed && !x.isZoomed).length;
    const has = (test) => matching.some(test);
    const key = (mark, text) => el("span.key", {}, mark, text);
    refill(this.legend,
      has((dot) => dot.task.isOnFront) && key(el("i.ringed"), "Pareto front"),
      has((dot) => dot.task.state === "paused") && key(el("i.hollow"), "paused"),
      has((dot) => dot.tasks?.length > 1) && key("┼ ", "mean and range of repeats"),
      offScale > 0 && key("▲ ", `${formatCount(offScale)} off the scale`));
  }

  get radius() {
    return this.dots.length > MAX_ROUND_DOTS ? 1.5 : this.dots.length > 150 ? 2.5 : 4;
  }

  // Gives each dot its pixels, which change only with the axes or the size of the chart.
  place(x, y) {
    const area = [x.left, x.right, y.top, y.bottom].join();
    if (area === this.placedFor) return;
    this.placedFor = area;
    for (const dot of this.dots) {
      dot.across = sideOf(this.x, dot.x);
      dot.up = sideOf(this.y, dot.y);
      dot.isOff = dot.across !== 0 || dot.up !== 0;
      dot.left = x.getPixelForValue(clamp(dot.x, x.min, x.max));
      dot.top = y.getPixelForValue(clamp(dot.y, y.min, y.max));
    }
  }

  paint(context, x, y) {
    this.place(x, y);
    const { radius } = this;
    const isZoomed = this.x.isZoomed || this.y.isZoomed;
    const [others, matching, special] = [new ShapesByColour(), new ShapesByColour(), []];
    const dimmed = [];
    for (const dot of this.dots) {
      if (!isMatchingDot(dot)) dot.isOff || dimmed.push(dot);
      else if (dot.isOff) isZoomed || special.push(dot);
      else if (dot.task.isOnFront || dot.task.state === "paused") special.push(dot);
      else matching.add(colourOf(dot.task), dot);
    }
    for (const dot of sampleOf(dimmed, MAX_DIMMED_DOTS)) others.add(theme.get("dimmed"), dot);
    if (this.dots.length <= MAX_ROUND_DOTS) this.paintSpreads(context, x, y);

    // The best tasks come first, and are painted last.
    matching.groups = new Map([...matching.groups].reverse());
    for (const shapes of [others, matching]) {
      shapes.paint(context, (dot) => {
        if (radius < 2) return context.fillRect(Math.round(dot.left) - 1, Math.round(dot.top) - 1, 2, 2);
        circleAround(context, dot, radius);
        context.fill();
      });
    }
    for (const dot of special.reverse()) this.paintSpecial(context, dot, Math.max(radius, 2.5));
  }

  paintSpreads(context, x, y) {
    context.save();
    clipTo(context, x, y);
    context.globalAlpha = 0.55;
    for (const dot of this.dots.filter((each) => each.tasks?.length > 1 && isMatchingDot(each))) {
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
    if (dot.isOff) return paintArrow(context, left, top, dot.across, dot.up);
    if (task.state === "paused") paintPaused(context, left, top, radius - 0.3, colourOf(task));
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
    if (selection.chosen.size === 0 && selection.opened === null && selection.hovered === null) return;
    colours.assign();
    const compared = new Set(colours.compared.map(({ id }) => id));
    const idIn = (dot, test) => (dot.tasks ? dot.tasks.find(({ id }) => test(id))?.id : test(dot.id) && dot.id);
    const [isCompared, isFocused] = [(id) => compared.has(id), (id) => selection.isFocused(id)];
    for (const dot of this.dots) {
      const [chosen, focused] = [idIn(dot, isCompared), idIn(dot, isFocused)];
      if (!chosen && !focused) continue;
      context.strokeStyle = (!focused && colours.of(dot.task)) || theme.get("text");
      context.lineWidth = 2;
      circleAround(context, dot, this.radius + 4);
      context.stroke();
      const side = dot.left > this.plot.chart.width - 70 ? -1 : 1;
      if (chosen && compared.size <= MAX_LABELLED_DOTS)
        paintLabel(context, `#${chosen}`, dot.left + side * this.radius, Math.max(dot.top, 8), side);
    }
  }

  describe(dot) {
    const { run } = this.page;
    const own = dot.facts?.() ?? [];
    const isNew = ([name]) => !own.some(([other]) => other === name);
    return { task: dot.task, left: dot.left, top: dot.top, facts: [...own, ...factsOf(run, dot.task).filter(isNew)] };
  }

  get reachable() {
    const isZoomed = this.x.isZoomed || this.y.isZoomed;
    return this.dots.filter((dot) => isMatchingDot(dot) && !(dot.isOff && isZoomed));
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
    let dot = dots[0];
    if (current || !Number.isFinite(across)) {
      dots.sort((a, b) => (up ? b.top - a.top : a.left - b.left) || a.id - b.id);
      dot = dots[clamp(dots.indexOf(current) + (up || across), 0, dots.length - 1)];
    }
    this.cursor = dot.id;
    return this.describe(dot);
  }
}

// sampleOf() needs the `id`.
const dotOf = (task, x, y) =>
  ({ id: task.id, task, x, y, left: 0.5, top: 0.5, across: 0, up: 0, isOff: false });

const isMatchingDot = ({ task, tasks }) => (tasks ? tasks.some((each) => each.isMatch) : task.isMatch);

function circleAround(context, { left, top }, radius) {
  context.beginPath();
  context.arc(left, top, radius, 0, 2 * Math.PI);
}
