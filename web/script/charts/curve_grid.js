// Charts of curves side by side. It fetches what a plan asks for, and makes lines of it.
//
// A plan has `panels`, each with the names of one chart's metrics, and `groups`, each with the
// `tasks` of one line and perhaps a `colour`. The axes cover the groups that are `isFitted`. With
// `isDetailed`, those have more points. With `needsLines`, a chart of single values is left out.

const CURVE_POINTS = { overview: 200, detailed: 500, zoomed: 5000 };
const DASHES = [[], [6, 4], [1.5, 3], [10, 3, 2, 3], [14, 5], [4, 2, 1, 2, 1, 2]];

// The strongest smoothing averages over this share of the steps. A share treats a metric that is
// reported for each batch and one that is reported for each epoch alike.
const MAX_SMOOTHED_SHARE = 0.1;

const HORIZONTAL_AXES = [
  { key: "step", name: "over steps" },
  { key: "time", name: "over running time", title: "running time" },
  { key: "clock", name: "over the run's clock", title: "time since the run began" },
];

const smoothingOf = (selection) => clamp(Number(selection.setting("curves.smoothing")) || 0, 0, 1);

class CurveGrid {
  charts = new Map(); // by their titles
  element = el("div.curve-grid");

  // The settings of the axes start with `prefix`. `onDrawn` is given the plan that has been drawn.
  constructor(page, prefix, onDrawn) {
    this.page = page;
    this.onDrawn = onDrawn;
    this.rangeName = `${prefix}range`;
    this.switches = new AxisSwitches(page, prefix);
    const onclick = () => page.selection.set(this.rangeName, null);
    this.reset = el("button.chip", { hidden: true, onclick }, "Reset range");
    this.tools = [this.reset, ...this.switches.elements];
  }

  // The range applies to the charts whose horizontal axis has its `title`.
  get range() {
    const [title, ...ends] = this.page.selection.settingList(this.rangeName);
    const [min, max] = ends.map(Number);
    return min < max && Number.isFinite(max - min) ? { title, min, max } : undefined;
  }

  // One plan is fetched at a time, and then the newest.
  async show(plan) {
    this.plan = plan;
    this.reset.hidden = !this.range;
    if (this.element.ariaBusy === "true") return;
    this.element.ariaBusy = "true";
    try {
      for (let current; current !== this.plan; ) {
        current = this.plan;
        await this.fetch(current);
        if (this.page.signal.aborted) return;
        this.draw(current);
      }
    } finally {
      this.element.ariaBusy = "false";
    }
  }

  async fetch({ panels, groups, isDetailed }) {
    const tasksOf = (some) => some.flatMap(({ tasks }) => tasks);
    const coloured = tasksOf(groups.filter(({ colour }) => colour));
    const others = tasksOf(groups.filter(({ colour }) => !colour));
    const points = CURVE_POINTS[this.range ? "zoomed" : isDetailed ? "detailed" : "overview"];
    const { curves } = this.page;

    // A run answers in turn, so asking for both at once keeps a slow question from coming between.
    const fetchAll = (name) => Promise.all([
      curves.fetch(name, coloured, points),
      curves.fetch(name, others, CURVE_POINTS.overview),
    ]);
    for (const name of panels.flat()) {
      if (!curves.about(name).variants) await fetchAll(name);
      for (const variant of curves.about(name).variants ?? []) await fetchAll(variant);
    }
  }

  draw(plan) {
    const { run, selection, curves } = this.page;
    const panels = plan.panels.flatMap((names) => {
      const all = names.flatMap((name) => curves.expand(name));
      return names.length > 1 ? [all] : all.map((name) => [name]);
    });
    const shown = new Map();
    for (const names of panels) {
      const along = this.horizontalAxis(names, plan.groups);
      const widths = names.map((name) => this.smoothingWidth(name, plan.groups));
      const lines = plan.groups.flatMap((group) => this.linesOf(group, names, along, widths));
      const remarks = this.remarksOn(names, plan.groups, along, lines);
      const isBare = lines.every(({ points }) => points.length < 2);
      if (plan.needsLines?.(names[0]) && isBare && !remarks.hasTrouble) continue;
      const goal = names.length === 1 ? goalOf(run, names[0]) : undefined;
      const title = names.join(", ");
      const chart = this.charts.get(title) ??
        new CurveChart(this.page, title, (range) => selection.set(this.rangeName, range));
      shown.set(title, { chart, lines, along, remarks: remarks.texts, goal });
    }
    for (const [title, chart] of this.charts) {
      if (shown.has(title)) continue;
      chart.plot.destroy();
      chart.element.remove();
    }
    this.charts = new Map([...shown].map(([title, { chart }]) => [title, chart]));
    [...this.charts.values()].forEach(({ element }, i) => {
      const present = this.element.children[i];
      if (present !== element) this.element.insertBefore(element, present);
    });
    this.onDrawn({ ...plan, panels }, [...shown.values()].flatMap(({ lines }) => lines));
    for (const { chart, lines, ...options } of shown.values())
      chart.show(lines, { ...options, switches: this.switches });
    this.switches.show([...this.charts.values()].filter((c) => c.lines.length > 0).map((c) => c.y));
  }

  repaintFocus() {
    for (const chart of this.charts.values()) chart.plot.repaintOverlay();
  }

  // Metrics on one chart may count different things, such as steps and epochs. All are then placed
  // along the steps of the `guide`, which is the one that is reported most often.
  horizontalAxis(names, groups) {
    const { run, selection, curves } = this.page;
    const over = selection.setting("curves.over");
    const { key, title } = HORIZONTAL_AXES.find((each) => each.key === over) ?? HORIZONTAL_AXES[0];
    const reports = (name) =>
      extent(groups.flatMap(({ tasks }) => tasks.map((t) => curves.get(name, t).reports ?? 0))).max;
    const guide = names.reduce((a, b) => (reports(b) > reports(a) ? b : a));
    const step = curves.about(guide).step ?? run.stepName;
    const along = { key, guide, isTime: key !== "step", title: title ?? step };
    return { ...along, range: this.range?.title === along.title ? this.range : undefined };
  }

  // Returns undefined if the curve lacks what the axis needs.
  placesOf(name, task, { key, guide, isTime }) {
    const { run, curves } = this.page;
    const curve = curves.get(name, task);
    if (isTime) {
      if (!curve.times_ms?.every(Boolean)) return undefined;
      const attempts = run.attemptsOf(task.id);
      const times = curve.times_ms.map((ms) => run.since(ms));
      if (key === "clock") return spreadTimes(times, attempts[0]?.start ?? times[0]);
      if (attempts.length === 0) return undefined;
      return spreadTimes(times.map((time) => runningTime(attempts, time)), 0);
    }
    const { step } = curves.about(name);
    const countsAlike = step === curves.about(guide).step && step !== "report";
    if (name === guide || countsAlike) return curve.steps;
    if (curves.about(guide).step === "step" && curve.script_steps) return curve.script_steps;
    const other = curves.get(guide, task);
    return curve.rows && other.rows?.length > 0 ? stepsAlong(curve, other) : undefined;
  }

  smoothingWidth(name, groups) {
    const lengths = groups.flatMap(({ tasks }) => tasks).map((task) => {
      const { steps } = this.page.curves.get(name, task);
      return steps.at(-1) - steps[0];
    });
    return extent(lengths).max * MAX_SMOOTHED_SHARE * smoothingOf(this.page.selection) ** 3;
  }

  // A group in the background has only its first metric.
  linesOf({ tasks, ...group }, names, along, widths) {
    return (group.colour ? names : names.slice(0, 1)).flatMap((name, i) => {
      const parts = tasks
        .map((task) => ({ task, xs: this.placesOf(name, task, along) }))
        .filter(({ xs }) => xs?.length > 0);
      if (parts.length === 0) return [];
      const pointsOf = (read) => parts.map(({ task, xs }) =>
        read(this.page.curves.get(name, task)).map((y, j) => ({ x: xs[j], y })));
      const join = (curves) => (curves.length > 1 ? meanOf(curves) : curves[0]);
      const sources = pointsOf(({ values }) => values);
      return {
        ...group,
        tasks: parts.map(({ task }) => task),
        sources,
        points: join(widths[i] > 0 ? pointsOf((curve) => smoothed(curve, widths[i])) : sources),
        raw: widths[i] > 0 ? join(sources) : undefined,
        ...(names.length > 1 && { metric: name, dash: DASHES[i % DASHES.length] }),
      };
    });
  }

  // Says why lines are missing. `hasTrouble` unless that is only because nothing was reported.
  remarksOn(names, groups, along, lines) {
    const { run, selection, curves } = this.page;
    const fitted = groups.filter(({ isFitted }) => isFitted).flatMap(({ tasks }) => tasks);
    const whose = (tasks) => {
      const ids = tasks.map(({ id }) => id).sort((a, b) => a - b);
      return `${run.noun}${ids.length > 1 ? "s" : ""} ${clip(formatNumbers(ids), 60)}`;
    };
    const [troubles, silences] = [[], []];
    for (const name of names) {
      const [lacking, silent, unplaced] = [[], [], []];
      for (const task of fitted) {
        const { isLacking, steps } = curves.get(name, task);
        if (isLacking) lacking.push(task);
        else if (steps.length === 0) silent.push(task);
        else if (!this.placesOf(name, task, along)) unplaced.push(task);
      }
      const { error } = curves.about(name);
      const command = `\`drover curves ${run.name}\``;
      if (error) troubles.push(error);
      if (lacking.length > 0)
        troubles.push(`This report lacks ${name} of ${whose(lacking)}; ${command} has it.`);
      if (unplaced.length > 0)
        troubles.push(`${name} of ${whose(unplaced)} cannot be shown over ${along.title}.`);
      if (selection.chosen.size > 0 && silent.length > 0)
        silences.push(`There is no ${name} from ${whose(silent)}.`);
    }
    const which = `${selection.isFiltered ? "matching " : ""}${run.noun}`;
    if (lines.length === 0) silences.push(`No ${which} has reported ${names.join(" or ")}.`);
    return { texts: [...troubles, ...silences], hasTrouble: troubles.length > 0 };
  }
}
