// The table of tasks, sortable by any column. Only the visible rows are in the DOM.

const ROW_HEIGHT = 32;
const VISIBLE_ROWS = 12;
const OVERSCAN_ROWS = 4;

// The limit on columns of parameters, and on those of metrics. A task's details show them all.
const MAX_COLUMNS = 30;

class TableView {
  columns = [];
  sorted = [];
  chosen = [];
  rows = new Map(); // by the task's id

  constructor(page) {
    this.page = page;
    this.head = el("div.row.head", { role: "row" });
    this.space = el("div.rows", { role: "rowgroup" });
    this.scroller = el("div.scroller", { role: "table" }, this.head, this.space);
    this.scroller.style.maxHeight = `${(VISIBLE_ROWS + 1.5) * ROW_HEIGHT}px`;
    this.scroller.onscroll = () => this.showRows();
    this.none = el("p.note", {}, "Nothing matches the filters.");
    this.scroller.onpointerleave = () => page.selection.hover(null);
    this.card = new Card("tasks", "", this.scroller, this.none);
    this.element = this.card.element;
  }

  render({ data, filter }) {
    const { run } = this.page;
    this.element.hidden = run.status.kind === "job" && run.tasks.length < 2;
    refill(this.card.title, `${capitalised(run.noun)}s`);
    this.card.showNote(run.tasks.length === 0 && `No ${run.noun} has been made.`);
    if (data) {
      this.makeColumns();
      this.sort();
    }
    if (data || filter) this.choose();
    this.showRows(data);
  }

  // A column has a `key`, a `name`, and `read`, which gives undefined for an empty cell.
  makeColumns() {
    const { run } = this.page;
    const { kind, metric, repeats, front } = run.status;
    const { measureNames } = run;
    const any = (test) => run.tasks.some(test);
    const some = (names) => [...names].slice(0, MAX_COLUMNS);
    const showId = (id) => (id === 0 ? run.label(0).toLowerCase() : String(id));
    this.columns = [
      { key: "task", name: "#", read: (task) => task.id, show: showId, width: 76 },
      { key: "state", name: "state", read: (task) => task.state, show: stateLabel, width: 116 },
      front && { key: "front", name: "front", read: (t) => (t.isOnFront ? "yes" : undefined) },
      ...(repeats ? this.trialColumns() : []),
      metric && !repeats && { key: "value", name: metric.name, read: (task) => task.knownValue },
      ...measureNames.map((name) =>
        ({ key: `metric measure ${name}`, name, read: (t) => t.measures.get(name) ?? undefined })),
      ...(metric && any((task) => task.hasEarlierBest) ? this.stepColumns() : []),
      kind === "queue" && { key: "item", name: "item", read: (t) => t.itemLabel, width: 260 },
      ...some(run.paramNames).map((name) =>
        ({ key: `param ${name}`, name, read: (task) => task.params.get(name) })),
      ...this.metricColumns(measureNames),
      ...(kind === "service" && isActive(run.status) ? this.replicaColumns() : []),
      !run.unknown.has("events") &&
        { key: "time", name: "time", read: (task) => run.secondsOf(task.id), show: formatDuration },
      any((task) => task.attempts > 1) &&
        { key: "attempts", name: "attempts", read: (task) => task.attempts },
      any((task) => task.remark) &&
        { key: "reason", name: "reason", read: (task) => task.remark, width: 300 },
    ].filter(Boolean);
    const compares = metric && run.paramNames.size > 0;
    this.order ??= compares ? this.naturalOrder("value") : this.naturalOrder("task");

    const widthOf = ({ name, width }) => width ?? clamp(name.length * 7.5 + 44, 100, 220);
    const widths = this.columns.map(widthOf);
    const tracks = widths.map((w, i) => (i < 2 ? `${w}px` : `minmax(${w}px, ${w}fr)`));
    this.scroller.style.setProperty("--columns", tracks.join(" "));
    this.scroller.style.setProperty("--width", `${widths.reduce((sum, each) => sum + each)}px`);
  }

  // Sorting by the mean ranks the trials that have none too, by their tasks' own values.
  trialColumns() {
    const { metric } = this.page.run.status;
    const trial = { key: "trial", name: "trial", read: (task) => task.trial, width: 80 };
    if (!metric) return [trial];
    const own = (task) => (Number.isNaN(task.ownValue) ? undefined : task.ownValue);
    return [
      trial,
      { key: "value", name: `mean ${metric.name}`, read: (t) => t.mean, rank: (t) => t.knownValue },
      { key: "std", name: "std", read: (task) => task.std, show: (std) => formatNumber(std, 2) },
      { key: "own", name: metric.name, read: own },
    ];
  }

  stepColumns() {
    const { status, stepLabel } = this.page.run;
    return [
      { key: "metric bestStep", name: `best ${stepLabel}`, read: (task) => task.bestStep },
      { key: "metric lastValue", name: `last ${status.metric.name}`, read: (t) => t.lastValue },
      { key: "metric lastStep", name: `last ${stepLabel}`, read: (task) => task.lastStep },
    ];
  }

  // A metric that is the same at the best step as at the last needs only one column.
  metricColumns(measureNames) {
    const { status, tasks, metricNames, atBestNames, stepName } = this.page.run;
    const hasSteps = tasks.some((task) => task.hasEarlierBest);
    const isShown = (name) =>
      name === status.metric?.name || measureNames.includes(name) || (hasSteps && name === stepName);
    const names = [...metricNames].slice(0, MAX_COLUMNS).filter((name) => !isShown(name));
    const hasChanged = (name) => tasks.some((t) => t.atBest.get(name) !== t.metrics.get(name));
    const atBest = names.filter((name) => hasSteps && atBestNames.has(name));
    const last = names.filter((name) => !atBest.includes(name) || hasChanged(name));
    const needsLabel = (name) => status.metric && hasChanged(name);
    const column = (field, name, label) => {
      const read = (task) => task[field].get(name) ?? undefined;
      return { key: `metric ${field} ${name}`, name: label, read };
    };
    return [
      ...atBest.map((name) => column("atBest", name, `${name} at best`)),
      ...last.map((name) => column("metrics", name, needsLabel(name) ? `last ${name}` : name)),
    ];
  }

  replicaColumns() {
    const workers = new Map(this.page.run.status.workers.map((worker) => [worker.task, worker]));
    return [
      ["ready", (worker) => (worker.ready ? "yes" : "no")],
      ["worker", (worker) => worker.id],
      ["node", (worker) => worker.node],
      ["revision", (worker) => worker.revision],
      ["connections", (worker) => worker.usage.connections],
      ["GPU", (worker) => worker.usage.gpu_percent, (percent) => `${percent}%`],
      ["cores", (worker) => worker.usage.cpu, (cores) => cores.toFixed(2)],
      ["memory", (worker) => worker.usage.memory_bytes, formatBytes],
    ]
      .filter(([, get]) => [...workers.values()].some((worker) => get(worker) != null))
      .map(([name, get, show]) => {
        const read = ({ id }) => (workers.has(id) ? get(workers.get(id)) : null) ?? undefined;
        return { key: `replica ${name}`, name, read, show };
      });
  }

  naturalOrder(key) {
    const isDescending = key === "value" && this.page.run.maximizes;
    return { key, sign: isDescending ? -1 : 1 };
  }

  sortBy(key) {
    const { order } = this;
    this.order = key === order.key ? { key, sign: -order.sign } : this.naturalOrder(key);
    this.sort();
    this.choose();
    this.scroller.scrollTop = 0;
    this.showRows();
    this.head.querySelector("[aria-sort$=ending] button").focus({ preventScroll: true });
  }

  // Empty cells come last in either direction, and numbers before text.
  sort() {
    const { key, sign } = this.order;
    const { read, rank = read } = this.columns.find((each) => each.key === key) ?? this.columns[0];
    const [numbers, texts, empty] = [[], [], []];
    for (const task of this.page.run.tasks) {
      const value = rank(task);
      if (value === undefined) empty.push({ task });
      else if (typeof value === "number") numbers.push({ task, value });
      else texts.push({ task, value: formatExactly(value) });
    }
    const tier = ({ task }) => (key === "value" ? task.isExcluded - task.isOnFront : 0);
    numbers.sort((a, b) => tier(a) - tier(b) || sign * (a.value - b.value));
    texts.sort((a, b) => (a.value === b.value ? 0 : sign * textOrder(a.value, b.value)));
    this.sorted = [...numbers, ...texts, ...empty].map(({ task }) => task);

    const direction = sign > 0 ? "ascending" : "descending";
    refill(this.head, this.columns.map((column) => {
      const sorting = { "aria-sort": column.key === key ? direction : "none" };
      const button = { title: column.name, onclick: () => this.sortBy(column.key) };
      return el("div", { role: "columnheader", ...sorting, "data-kind": column.key.split(" ")[0] },
        el("button", button, column.name));
    }));
  }

  choose() {
    this.chosen = this.sorted.filter((task) => task.isMatch);
    this.space.style.height = `${this.chosen.length * ROW_HEIGHT}px`;
    this.scroller.setAttribute("aria-rowcount", this.chosen.length + 1);
    this.none.hidden = this.chosen.length > 0;
  }

  showRows(areStale) {
    const count = VISIBLE_ROWS + 2 * OVERSCAN_ROWS;
    const top = Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - OVERSCAN_ROWS;
    const first = clamp(top, 0, Math.max(this.chosen.length - count, 0));
    const tasks = this.chosen.slice(first, first + count);
    for (const [id, row] of this.rows) {
      if (!tasks.some((task) => task.id === id) && this.rows.delete(id)) row.remove();
    }
    tasks.forEach((task, i) => {
      const isNew = !this.rows.has(task.id);
      if (isNew) this.rows.set(task.id, this.makeRow(task.id));
      const row = this.rows.get(task.id);
      if (isNew || areStale) refill(row, this.columns.map((column) => this.makeCell(column, task)));
      row.classList.toggle("focused", this.page.selection.isFocused(task.id));
      row.style.top = `${(first + i) * ROW_HEIGHT}px`;
      if (this.space.children[i] !== row) this.space.insertBefore(row, this.space.children[i]);
    });
  }

  makeRow(id) {
    const { selection } = this.page;
    return el("div.row", {
      role: "row",
      tabIndex: 0,
      onclick: (event) => selection.click(id, event),
      onkeydown: (event) => event.key === "Enter" && selection.open(id),
      onpointermove: () => selection.hover(id),
    });
  }

  makeCell({ key, read, show = formatValue }, task) {
    const value = read(task);
    if (value === undefined) return el("div", { role: "cell" });
    const shown = show(value);
    const swatch = key === "value" && el("i.swatch", { style: { background: colourOf(task) } });
    return el("div", { role: "cell", title: clip(formatExactly(value), 500), "data-kind": key },
      swatch, typeof shown === "string" ? clip(shown, 200) : shown);
  }
}
