// A button for each metric, for a setting that lists the ones to show. If there are many, a box
// finds the others by name.

const MAX_METRIC_CHIPS = 10;
const MAX_SHOWN_METRICS = 12;

class MetricChips {
  constructor({ selection }, name) {
    this.selection = selection;
    this.name = name;
    this.chips = el("div.chips");
    const oninput = () => this.show(this.names, this.usual);
    this.search = el("input.chip", { type: "search", "aria-label": "Find a metric", oninput });
    this.element =
      el("div.metrics", { role: "group", "aria-label": "Metrics" }, this.search, this.chips);
  }

  // Returns the names to show, which are the `usual` ones until the user chooses.
  show(names, usual) {
    const chosen = [...new Set(this.selection.settingList(this.name))]
      .filter((name) => names.includes(name)).slice(-MAX_SHOWN_METRICS);
    Object.assign(this, { names, usual, isChosen: chosen.length > 0 });
    this.shown = this.isChosen ? chosen : usual;
    const text = this.search.value.trim().toLowerCase();
    const found = names.filter((name) => name.toLowerCase().includes(text));
    const offered = new Set([...found.slice(0, MAX_METRIC_CHIPS), ...this.shown]);
    const chip = (name) => el("button.chip", {
      "aria-pressed": this.shown.includes(name),
      "data-key": name,
      onclick: () => this.toggle(name),
    }, clipMiddle(name, 40));
    refill(this.chips, names.filter((name) => offered.has(name)).map(chip));
    this.search.hidden = names.length <= MAX_METRIC_CHIPS;
    this.search.placeholder = `Find among ${names.length} metrics`;
    this.element.hidden = names.length < 2;
    return this.shown;
  }

  toggle(name) {
    const others = this.shown.filter((each) => each !== name);
    this.selection.set(this.name, others.length < this.shown.length ? others : [...others, name]);
  }
}
