// What differs between the chosen tasks. The rows in which they agree are folded away.

class DifferencesView {
  constructor(page) {
    this.page = page;
    this.equal = new Switch(page, "differences.equal", "", "Show the rows in which all agree");
    this.table = el("table");
    this.card = new Card("differences", "Differences",
      el("div.sheet", { tabIndex: 0, role: "group", "aria-label": "Differences" }, this.table));
    this.card.tools.append(this.equal.element);
    this.element = this.card.element;
  }

  render({ data, chosen, settings }) {
    if (!data && !chosen && !settings) return;
    const { run, colours } = this.page;
    const tasks = colours.compared;
    this.element.hidden = tasks.length === 0;
    this.card.showNote(tasks.length === 1 &&
      `Choose another ${run.noun} to compare with ${run.noun} ${tasks[0].id}.`);
    if (tasks.length < 2) return;
    colours.assign();
    this.element.style.setProperty("--count", tasks.length);

    const rows = this.quantities().map((quantity) => {
      const values = tasks.map(quantity.read);
      const spellings = new Set(values.map((value) => JSON.stringify([typeof value, value])));
      const isEqual = spellings.size === 1;
      return { ...quantity, values, isEqual };
    }).filter(({ values }) => values.some((value) => value !== undefined));
    const equalCount = rows.filter(({ isEqual }) => isEqual).length;
    refill(this.equal.element, `${equalCount} equal`);
    this.equal.show(equalCount > 0);
    const shown = rows.filter(({ isEqual }) => !isEqual || this.equal.choice);
    const section = (group) => el("tbody", {},
      el("tr.group", {},
        el("th", { scope: "rowgroup", colSpan: tasks.length + 1 }, el("span", {}, group))),
      shown.filter((row) => row.group === group).map((row) => this.row(row)));
    const headings = tasks.map((task) => this.heading(task));
    refill(this.table, el("thead", {}, el("tr", {}, el("td"), headings)),
      [...new Set(shown.map(({ group }) => group))].map(section));
  }

  // The revision comes early, since other code can explain any other difference.
  quantities() {
    const { run } = this.page;
    const all = quantitiesOf(run).filter(({ key }) => key !== "task" && key !== "revision");
    const inGroup = (wanted) => all.filter(({ group }) => group === wanted);
    const { name, goal } = run.status.metric ?? {};
    return [
      ...inGroup("Parameters"),
      { name: "item", group: "Parameters", read: (task) => task.itemLabel },
      { name: "revision", group: "Code and settings", read: (task) => task.revision },
      { name: "trial", group: "Results", read: (task) => task.trial },
      { name: `mean ${name}`, group: "Results", read: (task) => task.mean ?? undefined, goal },
      ...inGroup("Results"),
      ...inGroup("Other"),
    ];
  }

  heading(task) {
    const { run, selection, colours } = this.page;
    const { id } = task;
    const open = () => selection.open(id);
    const remove = () => selection.toggleChosen(id);
    const title = `Do not compare ${run.noun} ${id}`;
    return el("th", { scope: "col" },
      el("button.key", { "data-key": `open ${id}`, title: run.label(id), onclick: open },
        el("i", { style: { color: colours.of(task) } }), `#${id}`),
      el("button.remove", { "data-key": "remove", title, "aria-label": title, onclick: remove },
        "×"));
  }

  row({ key, name, values, isEqual, goal, format = formatAmong(values) }) {
    const { min, max } = extent(values.filter(Number.isFinite));
    const best = !isEqual && goal ? (goal === "maximize" ? max : min) : NaN;
    const cell = (value) => {
      if (value === undefined) return el("td.hint", {}, "–");
      if (Number.isNaN(value)) return el("td.hint", {}, "not finite");
      if (key === "state") return el("td", {}, stateLabel(value));
      const tag = typeof value !== "number" ? "td.text" : value === best ? "td.best" : "td";
      return el(tag, { title: clip(formatExactly(value), 500) }, clipMiddle(format(value), 100));
    };
    return el(isEqual ? "tr.equal" : "tr", {},
      el("th", { scope: "row", title: name }, name), values.map(cell));
  }
}
