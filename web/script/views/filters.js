// The bar that filters the whole page, shows how many tasks match, and takes the numbers of the
// tasks to compare.

class FiltersView {
  constructor(page) {
    this.page = page;
    const { selection } = page;
    const input = (id, properties) => el("input", {
      id, autocomplete: "off", autocapitalize: "off", spellcheck: false,
      onchange: () => address.endGesture(), "aria-describedby": "advice", ...properties,
    });
    this.search = input("search", {
      type: "search",
      "aria-label": "Search",
      oninput: () => selection.search(this.search.value),
    });
    this.numbers = input("numbers", {
      placeholder: "3, 8, 12-15",
      oninput: () => selection.choose(parseNumbers(this.numbers.value).ids, "numbers"),
    });
    const onclick = () => selection.choose([]);
    this.unchoose = el("button", { onclick, "aria-label": "Choose none" }, icon(CROSS));
    this.compare = el("div.compare", {},
      el("label", { htmlFor: "numbers" }, "Compare"), this.numbers, this.unchoose);
    this.chips = el("div.chips");
    this.count = el("span.hint", { id: "matches", role: "status" });
    this.clear = el("button.link", { onclick: () => selection.clear() }, "Clear filters");
    this.advice = el("p.hint", { id: "advice", role: "status" });
    this.outcome = el("div.outcome", {}, this.count, this.clear);
    const terms = el("div.terms", {}, this.search, this.chips, this.outcome);
    this.element = el("section", { id: "filters" }, terms, this.compare, this.advice);
  }

  render({ data, filter, chosen }) {
    if (!data && !filter && !chosen) return;
    const { run, selection } = this.page;
    this.element.hidden = run.tasks.length < 2 && !selection.isFiltered;
    if (data) {
      this.search.placeholder = `Search, as in ${this.example()}, #2 or OOM`;
      this.compare.hidden = !isComparable(run);
      this.counts = this.countKinds();
    }
    if (this.search.value !== selection.text) this.search.value = selection.text;
    if (data || filter) this.showChips();
    refill(this.count, `${formatCount(selection.count)} of ${countOf(run.tasks.length, run.noun)}`);
    this.outcome.hidden = !selection.isFiltered;
    this.showNumbers();
    const advice = selection.query.hint(selection.count === 0) ?? this.adviseOnNumbers();
    refill(this.advice, advice && withCode(advice));
    this.advice.hidden = !advice;
  }

  example() {
    const { run } = this.page;
    const [task] = run.tasks;
    const [name, value] = [...task?.params ?? []][0] ?? [];
    const example = name ? `${name}=${run.formatParam(name, value)}`
      : run.status.kind === "queue" ? task?.items[0]?.split("/").at(-1) : "state=failed";
    return clip(example ?? "a word", 16);
  }

  countKinds() {
    const counts = new Map([...SHOWN_STATES, ...TASK_TAGS.keys()].map((kind) => [kind, 0]));
    const add = (kind) => counts.set(kind, counts.get(kind) + 1);
    for (const { shownState, tags } of this.page.run.tasks) {
      add(shownState);
      tags.forEach(add);
    }
    return counts;
  }

  showChips() {
    const { selection } = this.page;
    const stateChip = ([kind, count]) => {
      const isOn = selection.states.has(kind);
      const onclick = () => selection.toggleState(kind);
      return (count > 0 || isOn) &&
        el("button.chip", { "data-key": kind, "aria-pressed": isOn, onclick },
          TASK_TAGS.has(kind) ? tagLabel(kind) : stateLabel(kind), el("b", {}, formatCount(count)));
    };
    const brushChip = ([key, brush]) => {
      const text = clip(`${axisName(key, this.page.run)}: ${brush}`, 60);
      const onclick = () => selection.brush(key, null);
      return el("button.chip.brush", { "data-key": key, "aria-label": `Remove ${text}`, onclick },
        text, icon(CROSS));
    };

    // A chip that grew during a drag could wrap the bar, and move the axis under the pointer.
    if (!selection.isDragging)
      refill(this.chips, [...this.counts].map(stateChip), [...selection.brushes].map(brushChip));
  }

  // What is being typed stays as it is, as long as it means the chosen tasks.
  showNumbers() {
    const { selection } = this.page;
    const text = formatNumbers(selection.chosen);
    if (formatNumbers(parseNumbers(this.numbers.value).ids) !== text) this.numbers.value = text;
    this.unchoose.hidden = selection.chosen.size === 0;
  }

  adviseOnNumbers() {
    const { run, selection } = this.page;
    const [mistake] = parseNumbers(this.numbers.value).mistakes;
    if (mistake) return `\`${mistake}\` is not a number or a range, such as \`8\` or \`12-15\`.`;
    const absent = [...selection.chosen].filter((id) => !run.byId.has(id));
    if (absent.length === 0) return undefined;
    const noun = absent.length > 1 ? `${run.noun}s` : run.noun;
    return `This run has no ${noun} ${clip(formatNumbers(absent), 60)}.`;
  }
}

// Tasks that have only items have nothing to compare.
const isComparable = (run) => run.paramNames.size > 0 || run.metricNames.size > 0;
