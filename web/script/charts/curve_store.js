// The curves that the page has fetched, by metric and task.

const MAX_STORED_CURVES = 500; // of one metric

// What the steps of a curve count makes no curve itself.
const COUNTER_NAME = /^(epoch|step|global_step|iter|iteration)$/i;

class CurveStore {
  metrics = new Map(); // by name: its `step`, its `error`, and its `curves` by task id

  constructor(run) {
    this.run = run;
  }

  // The run's own metric comes first. The coordinator of release 0.1.0 has no other curves, and its
  // status lacks `metrics`.
  get names() {
    const { status, metricNames, stepName } = this.run;
    const others = status.metrics ? [...metricNames] : [];
    const isMetric = (name) => name !== stepName && !COUNTER_NAME.test(name);
    return [...new Set([status.metric?.name, ...others.filter(isMetric)].filter(Boolean))];
  }

  about(name) {
    if (!this.metrics.has(name)) this.metrics.set(name, { curves: new Map() });
    return this.metrics.get(name);
  }

  // A name that fetch() has found on several kinds of line stands for a metric for each kind.
  expand(name) {
    return this.about(name).variants ?? [name];
  }

  // A curve has `steps` and `values`, and may have the other members that are described in
  // src/coordinator/api/api_charts.h. One that a report has left out is empty, and `isLacking`.
  get(name, task) {
    return this.about(name).curves.get(task.id) ?? { steps: [], values: [] };
  }

  // Fetches the curves that are missing, stale or thinned to fewer points. A Task object is
  // replaced whenever it may have changed, which makes its curves stale.
  async fetch(name, tasks, points) {
    const about = this.about(name);
    const isFresh = (task) => {
      const curve = about.curves.get(task.id);
      if (curve?.of !== task) return false;
      return curve.points >= points || curve.reports === curve.steps.length;
    };
    const { metric = name === this.run.status.metric?.name ? undefined : name, line } = about;
    const request = { metric, line, points, detail: true, align: true, offer_lines: !line };
    about.error = undefined;
    try {
      for (let rest = tasks.filter((task) => !isFresh(task)); rest.length > 0; ) {
        const { curves = [], step, lines } =
          await this.run.ask("curves", { ...request, tasks: rest.map(({ id }) => id) });
        about.variants = lines?.map((each) => this.addVariant(name, each));
        if (curves.length === 0) break;
        about.step = step;
        curves.forEach((curve, i) => this.add(about.curves, rest[i], curve, points));
        rest = rest.slice(curves.length);
      }
    } catch (error) {
      about.error = error.message;
    }
  }

  addVariant(metric, line) {
    const name = `${metric} (${line})`;
    Object.assign(this.about(name), { metric, line });
    return name;
  }

  add(curves, task, curve, points) {
    const spelt = (i) => ({ inf: Infinity, "-inf": -Infinity })[curve.texts?.[i]] ?? NaN;
    const values = curve.values.map((value, i) => value ?? spelt(i));
    curves.delete(task.id);
    curves.set(task.id, { ...curve, values, of: task, points });
    if (curves.size > MAX_STORED_CURVES) curves.delete(curves.keys().next().value);
  }
}
