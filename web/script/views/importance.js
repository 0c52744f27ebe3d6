// How much each parameter mattered, as `drover results --importance` measures it.

class ImportanceView {
  constructor(page) {
    this.page = page;
    this.card = new Card("importance", "Importance");
    this.element = this.card.element;
  }

  render() {
    const { status, importance, endedWithoutValues } = this.page.run;
    this.element.hidden = status.kind !== "sweep" || !status.metric || endedWithoutValues;
    if (importance === this.shown) return;
    this.shown = importance;
    if (!importance) return this.card.showNote("Measuring…");
    const { reason, parameters, explained, trials } = importance;
    this.card.showNote(reason && `There is no telling which parameters mattered: ${reason}.`);
    const percent = (share) => `${Math.round(100 * share)}%`;
    const row = ({ name, share }) =>
      el("li", {}, el("span", { title: name }, name), el("b", {}, percent(share)),
        el("div.bar", {}, el("i", { style: { width: percent(share) } })));
    fill(this.card.body, el("ol.shares", {}, parameters.map(row)), el("p.hint", {},
      `Together they explain ${percent(explained)} of how the ${countOf(trials, "trial")} rank.`));
  }
}
