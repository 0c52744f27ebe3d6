// The timeline of the workers' attempts, resource use, interruptions and scaling. Dragging across
// it zooms in.

const TIMELINE_LABEL_WIDTH = 76;
const MAX_LISTED_EVENTS = 200;

class TimelineView {
  zoom = null; // {min, max}, in seconds

  constructor(page) {
    this.page = page;
    this.usage = new Plot(page, "Use over time", (...all) => this.paintMarks(...all, false));
    this.plot = new Plot(page, "Attempts on each worker", (...all) => this.paint(...all));
    this.usage.element.classList.add("usage");
    this.legend = el("div.legend");
    this.eventList = el("ol.event-list");
    this.reset = el("button.chip", { onclick: () => this.zoomTo(null) }, "Reset zoom");
    this.card = new Card("timeline", "Workers", this.usage.element, this.plot.element, this.legend,
      this.eventList);
    this.card.hint.append("Drag across to zoom.",
      el("span.keys", {}, " + and − zoom too, and ← → move."));
    this.card.tools.append(this.reset);
    this.element = this.card.element;
    makePickable(this.plot.canvas, page, (event) => this.pick(event));
    makePickable(this.usage.canvas, page, (event) => this.pickUsage(event));
    this.plot.onDragAcross((min, max) => this.zoomTo({ min, max: Math.max(max, min + 0.2) }));
    this.plot.canvas.tabIndex = 0;
    this.plot.canvas.addEventListener("keydown", keyListener({
      "+": () => this.zoomBy(0.5, 0),
      "=": () => this.zoomBy(0.5, 0),
      "-": () => this.zoomBy(2, 0),
      ArrowLeft: () => this.zoomBy(1, -0.25),
      ArrowRight: () => this.zoomBy(1, 0.25),
    }));
  }

  render({ data }) {
    const { run, selection } = this.page;
    if (!data) return selection.isDragging || this.card.body.hidden || this.plot.repaint();
    this.lanes = new Lanes(run);
    const attempts = [...run.ended, ...run.running];
    this.card.showNote(run.unknown.has("events") ? TOO_OLD
      : attempts.length === 0 && `No ${run.noun} has started.`);
    if (this.card.body.hidden) return;

    const times = [...attempts.map(({ end }) => end), ...run.notices.map(({ at }) => at), 0.1];
    this.end = extent(times).max * 1.01;
    const range = this.zoom ?? { min: 0, max: this.end };
    const x = { ...range, ticks: durationTicks, label: formatDuration };
    this.reset.hidden = !this.zoom;
    this.plot.element.style.height = `${clamp(this.lanes.height * 20, 26, 400) + 34}px`;
    this.plot.show(x, { ...this.lanes.axis(), width: TIMELINE_LABEL_WIDTH }, []);
    this.showUsage(x);
    this.showLegend(new Set(attempts.map(({ outcome }) => outcome)));
    this.showEventList();
  }

  // Shows the mean GPU use, or without GPUs the sum of the cores in use.
  showUsage(x) {
    const { hasGpus } = this.lanes;
    const read = ({ gpu, cores }) => (hasGpus ? gpu : cores);
    this.points = this.page.run.readings.flatMap(({ at, every, usage }, i, all) => {
      const known = [...usage.values()].map(read).filter(Number.isFinite);
      const y = known.reduce((sum, each) => sum + each, 0) / (hasGpus ? known.length : 1);
      const isAfterGap = at - all[i - 1]?.at > 3 * every;
      return [...(isAfterGap ? [{ x: at - every, y: NaN }] : []), { x: at, y }];
    });
    this.usage.element.hidden = this.points.length < 2;
    if (this.usage.element.hidden) return;
    const max = hasGpus ? 100 : Math.ceil(extent([1, ...this.points.map(({ y }) => y)]).max);
    const label = (value) => (hasGpus ? `GPU ${value}%` : countOf(value, "core"));
    const y = { min: 0, max, label, ticks: () => [0, max], width: TIMELINE_LABEL_WIDTH };
    const colour = theme.get("gpu");
    const backgroundColor = Chart.helpers.color(colour).alpha(0.15).rgbString();
    const line = { data: this.points, fill: true, borderWidth: 1.5, borderColor: colour };
    this.usage.show({ ...x, label: () => "" }, y, [{ ...line, backgroundColor }]);
  }

  showLegend(outcomes) {
    const key = (name, text) => el("span.key", { "data-state": name }, el("i"), text);
    refill(this.legend,
      [...TASK_STATES, "interrupted", "stopped"].map((s) => outcomes.has(s) && key(s, s)),
      !this.usage.element.hidden && key("gpu", this.lanes.hasGpus ? "GPU use" : "CPU use"),
      this.page.run.notices.some(({ to }) => to) && key("scaled", "scaling"));
  }

  showEventList() {
    const { run } = this.page;
    const disruptions = run.ended.filter(({ outcome }) => outcome === "interrupted")
      .map(({ end, task, text }) => [end, "interrupted", `${run.label(task)} was ${text}`]);
    const notices = run.notices.map((n) =>
      [n.at, n.from || n.to ? "scaled" : "notice", describeNotice(n)]);
    const latest = [...disruptions, ...notices].sort(([a], [b]) => b - a)
      .slice(0, MAX_LISTED_EVENTS);
    refill(this.eventList, latest.map(([at, kind, text]) =>
      el("li", { "data-state": kind }, el("time", {}, formatDuration(at)), el("i"), text)));
  }

  paint(context, x, y) {
    context.beginPath();
    context.rect(x.left, 0, x.width + 6, y.bottom);
    context.clip();
    this.lanes.paint(context, x, y, this.page.selection);
    this.paintMarks(context, x, y, true);
  }

  paintMarks(context, x, y, hasHeads) {
    context.strokeStyle = context.fillStyle = theme.get("scaled");
    context.lineWidth = 1;
    context.setLineDash([3, 3]);
    for (const { at, from, to } of this.page.run.notices) {
      if (!to || at < x.min || at > x.max) continue;
      const left = Math.round(x.getPixelForValue(at)) + 0.5;
      context.stroke(new Path2D(`M${left} ${y.top}V${y.bottom}`));
      const head = to > from ? `M${left} 0l4 7h-8z` : `M${left} 7l4 -7h-8z`;
      if (hasHeads) context.fill(new Path2D(head));
    }
  }

  zoomTo(range) {
    this.zoom = range;
    keepFocus(this.element, () => this.render({ data: true }));
  }

  // `shift` is a share of the width.
  zoomBy(factor, shift) {
    const { min, max } = this.zoom ?? { min: 0, max: this.end };
    const width = Math.max((max - min) * factor, 0.2);
    const from = clamp((min + max - width) / 2 + shift * width, 0, this.end - width);
    this.zoomTo(width < this.end ? { min: from, max: from + width } : null);
  }

  pick(event) {
    const { run } = this.page;
    const { x, y } = this.plot.chart.scales;
    if (event.offsetX < x.left) return null;
    const time = x.getValueForPixel(event.offsetX);
    const slack = (4 * (x.max - x.min)) / x.width;
    const decision = run.notices.find(({ at, to }) => to && Math.abs(at - time) < slack);
    if (decision) return { heading: describeNotice(decision), facts: [] };
    const { worker, attempt } = this.lanes.find(time, -y.getValueForPixel(event.offsetY), slack);
    const reading = run.readings.find(({ at }) => at >= time);
    const used = reading?.at - time < 3 * reading?.every && reading.usage.get(worker);
    const facts = [
      attempt && ["attempt", `${attempt.attempt}, ${formatDuration(attempt.end - attempt.start)}`],
      attempt?.text && ["reason", clip(attempt.text, 200)],
      Number.isFinite(used?.gpu) && ["worker's GPU", `${used.gpu}%`],
      Number.isFinite(used?.cores) && ["worker's cores", used.cores.toFixed(2)],
    ].filter(Boolean);
    if (!attempt) return facts.length ? { heading: `Worker ${worker}`, facts } : null;
    const heading = [run.label(attempt.task), stateLabel(attempt.outcome)];
    return { task: run.byId.get(attempt.task), heading, facts };
  }

  pickUsage(event) {
    const point = this.usage.nearest(event, this.points, (each) => each);
    if (!point) return null;
    const fact = this.lanes.hasGpus ? ["mean GPU use", `${Math.round(point.y)}%`]
      : ["cores", point.y.toFixed(2)];
    return { heading: `After ${formatDuration(point.x)}`, facts: [fact] };
  }
}

const describeNotice = ({ text, from, to }) =>
  from || to ? `Scaled from ${from} to ${to}: ${text}` : capitalised(text);
