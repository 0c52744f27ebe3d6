// The bar that filters the whole page by state and by text, and shows how many tasks match.

class FiltersView {
  constructor(page) {
    this.page = page;
    const { selection } = page;
    this.search = el("input", {
      type: "search",
      placeholder: "Filter by parameter, item or reason",
      "aria-label": "Filter",
      oninput: () => selection.search(this.search.value),
      onchange: () => address.endGesture(),
    });
    this.chips = el("div.chips");
    this.count = el("span.hint", { id: "chosen" });
    this.clear = el("button.link", { onclick: () => selection.clear() }, "Clear filters");
    this.element = el("section", { id: "filters" },
      this.search, this.chips, this.count, this.clear);
  }

  render({ data, filter }) {
    if (!data && !filter) return;
    const { run, selection } = this.page;
    this.element.hidden = run.tasks.length < 2;
    if (this.search.value !== selection.text) this.search.value = selection.text;
    const counts = new Map(TASK_STATES.map((state) => [state, 0]));
    for (const { state } of run.tasks) counts.set(state, counts.get(state) + 1);
    const chip = ([state, count]) => {
      const isOn = selection.states.has(state);
      const properties = { "aria-pressed": isOn, onclick: () => selection.toggleState(state) };
      return (count > 0 || isOn) &&
        el("button.chip", properties, stateLabel(state), el("b", {}, formatCount(count)));
    };
    refill(this.chips, [...counts].map(chip));
    refill(this.count, `${formatCount(selection.count)} of ${countOf(run.tasks.length, run.noun)}`);
    this.count.hidden = this.clear.hidden = !selection.isFiltered;
  }
}
