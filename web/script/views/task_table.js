// The table of tasks, sortable by any column. Only the visible rows are in the DOM. The rows share
// one tab stop, and the arrow keys move between them.

const ROW_HEIGHT = 32;
const VISIBLE_ROWS = 12;
const OVERSCAN_ROWS = 4;

class TableView {
  columns = [];
  sorted = [];
  matches = []; // those of `sorted` that match the filters
  rows = []; // those in the DOM
  letters = new Map(); // by a column's key, the length of the longest text that it has shown
  current = { index: 0 }; // the `id` and `index` of the row that last had the focus

  constructor(page) {
    this.page = page;
    this.head = el("div.row.head", { role: "row", "aria-rowindex": 1 });
    this.space = el("div.rows", { role: "rowgroup" });
    const grid = { role: "grid", "aria-multiselectable": true, onscroll: () => this.showRows() };
    this.scroller = el("div.scroller", grid, this.head, this.space);
    this.scroller.style.maxHeight = `${(VISIBLE_ROWS + 1.5) * ROW_HEIGHT}px`;
    this.scroller.onpointerleave = () => page.selection.hover(null);
    this.none = el("p.note", {}, "Nothing matches the filters.");
    this.card = new Card("tasks", "", this.scroller, this.none);
    this.element = this.card.element;
  }

  render({ data, filter, chosen }) {
    const { run, selection } = this.page;
    this.element.hidden = run.status.kind === "job" && run.tasks.length < 2;
    refill(this.card.title, `${capitalised(run.noun)}s`);
    this.scroller.ariaLabel = this.card.title.textContent;
    this.card.showNote(run.tasks.length === 0 && `No ${run.noun} has been made.`);
    if (data) this.update();
    const isReordered = data || selection.order !== this.sortedFor;
    if (isReordered) this.sort();
    if (isReordered || filter) this.filter();
    if (isReordered || filter || chosen) this.showAllTicked();
    this.page.colours.assign();
    this.showRows(data || (filter && run.status.kind === "queue"));
  }

  update() {
    const hasTicks = isComparable(this.page.run);
    this.columns = tableColumns(this.page);
    this.scroller.classList.toggle("incomparable", !hasTicks);
    refill(this.card.hint,
      el("span.pointer", {}, hasTicks && "Tick rows to compare them. ", "Click one for details."),
      el("span.keys", {}, "↑ ↓ move", hasTicks && ", Space ticks,", " and Enter opens details."));
  }

  // Measuring every task would be slow, so a column grows when a longer text comes into view.
  layOut() {
    const widthOf = ({ key, name, width }) => {
      const text = (this.letters.get(key) ?? 0) * 8.5 + (key === "value" ? 46 : 26);
      return width ?? Math.min(Math.max(name.length * 7 + 40, text), 240);
    };
    const widths = this.columns.map(widthOf);
    const tracks = widths.map((w, i) => (i < 2 ? `${w}px` : `minmax(${w}px, ${w}fr)`));
    if (tracks.join(" ") === this.tracks) return;
    this.tracks = tracks.join(" ");
    this.scroller.style.setProperty("--columns", this.tracks);
    this.scroller.style.setProperty("--width", `${widths.reduce((sum, each) => sum + each)}px`);
  }

  // Returns the `key` and `sign` that the address asks for, if there is such a column.
  get order() {
    const { run, selection } = this.page;
    const key = selection.order.replace(/^-/, "");
    if (this.columns.some((column) => column.key === key))
      return { key, sign: key === selection.order ? 1 : -1 };
    return this.naturalOrder(run.status.metric && run.paramNames.size > 0 ? "value" : "task");
  }

  naturalOrder(key) {
    const isDescending = key === "value" && this.page.run.maximizes;
    return { key, sign: isDescending ? -1 : 1 };
  }

  sortBy(key) {
    const { order } = this;
    const sign = key === order.key ? -order.sign : this.naturalOrder(key).sign;
    this.page.selection.sort(sign < 0 ? `-${key}` : key);
    this.current = { index: 0 };
    this.scroller.scrollTop = 0;
    this.render({});
  }

  // Empty cells come last in either direction, and numbers before text.
  sort() {
    const { key, sign } = this.order;
    const { read, rank = read } = this.columns.find((column) => column.key === key);
    const [numbers, texts, empty] = [[], [], []];
    for (const task of this.page.run.tasks) {
      const value = rank(task);
      const tier = key === "value" ? task.isExcluded - task.isOnFront : 0;
      if (value === undefined) empty.push({ task });
      else if (typeof value === "number") numbers.push({ task, tier, value: sign * value });
      else texts.push({ task, value: formatExactly(value) });
    }
    numbers.sort((a, b) => a.tier - b.tier || a.value - b.value);
    texts.sort((a, b) => (a.value === b.value ? 0 : sign * textOrder(a.value, b.value)));
    this.sorted = [...numbers, ...texts, ...empty].map(({ task }) => task);
    this.sortedFor = this.page.selection.order;
    this.showHead(key, sign > 0 ? "ascending" : "descending");
  }

  showHead(sortedKey, direction) {
    const onclick = ({ target }) => this.tick(this.matches, target.checked);
    refill(this.head, this.columns.map(({ key, name }) => {
      const sorting = { "aria-sort": key === sortedKey ? direction : "none" };
      return el("div", { role: "columnheader", ...sorting, "data-kind": key.split(".")[0] },
        key === "task" && checkbox("Compare all that match", { "data-key": "all", onclick }),
        el("button", { title: name, "data-key": key, onclick: () => this.sortBy(key) }, name));
    }));
  }

  filter() {
    this.matches = this.sorted.filter((task) => task.isMatch);
    this.space.style.height = `${this.matches.length * ROW_HEIGHT}px`;
    this.scroller.setAttribute("aria-rowcount", this.matches.length + 1);
    this.none.hidden = this.matches.length > 0;
    if (!this.current.id) return;

    // If the current row has gone, the one that took its place is current.
    const found = this.matches.findIndex((task) => task.id === this.current.id);
    const index = found >= 0 ? found : Math.min(this.current.index, this.matches.length - 1);
    if (index >= 0) this.current = { id: this.matches[index].id, index };
  }

  showAllTicked() {
    const { chosen } = this.page.selection;
    const count = chosen.size && this.matches.filter((task) => chosen.has(task.id)).length;
    const isAll = count > 0 && count === this.matches.length;
    Object.assign(this.head.querySelector("input"),
      { checked: isAll, indeterminate: count > 0 && !isAll });
  }

  tick(tasks, isTicked) {
    const { selection } = this.page;
    const chosen = new Set(selection.chosen);
    for (const { id } of tasks) chosen[isTicked ? "add" : "delete"](id);
    selection.choose(chosen);
  }

  // Returns the places of the rows to make, in order. The row with the focus stays while the user
  // scrolls or the order changes.
  placesToShow(hasFocus) {
    const count = Math.min(VISIBLE_ROWS + 2 * OVERSCAN_ROWS, this.matches.length);
    const top = Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - OVERSCAN_ROWS;
    const first = clamp(top, 0, this.matches.length - count);
    const places = new Set(Array.from({ length: count }, (_, i) => first + i));
    if (hasFocus && count > 0) places.add(this.current.index);
    return [...places].sort((a, b) => a - b);
  }

  // Rows that have left the view are used again, which is much quicker than making new ones.
  showRows(areStale) {
    const hadFocus = this.space.contains(document.activeElement);
    const tasks = new Map(this.placesToShow(hadFocus).map((i) => [this.matches[i], i]));
    const ids = [...tasks.keys()].map((task) => task.id);
    const kept = new Map(this.rows.map((row) => [row.id, row]));
    const spare = this.rows.filter((row) => !ids.includes(row.id) && !row.hasFocus);
    const first = ids[ids[0] === this.matches[0]?.id ? 0 : OVERSCAN_ROWS];
    const tabStop = ids.includes(this.current.id) ? this.current.id : first;
    const rows = [...tasks].map(([task, index]) => {
      const row = kept.get(task.id) ?? spare.shift() ?? new TaskRow(this);
      if (areStale || row.id !== task.id) row.showCells(task);
      row.place(task, index, task.id === tabStop);
      return row;
    });
    for (const row of this.rows) if (!rows.includes(row)) row.element.remove();
    this.rows = rows;
    this.layOut();

    // Moving a row would cost it the focus, so the others move around it.
    const { children } = this.space;
    rows.forEach(({ element, hasFocus }, i) => {
      if (hasFocus) while (children[i] !== element) children[i].remove();
      else if (children[i] !== element) this.space.insertBefore(element, children[i]);
    });
    if (hadFocus && !this.space.contains(document.activeElement)) this.focusRow(tabStop);
  }

  focusRow(id) {
    const element = this.rows.find((row) => row.id === id)?.element;
    element?.focus({ preventScroll: true });
    return element;
  }

  makeCurrent(id) {
    this.current = { id, index: this.matches.findIndex((task) => task.id === id) };
  }

  moveBy(rows) {
    const index = clamp(this.current.index + rows, 0, this.matches.length - 1);
    const { id } = this.matches[index];
    this.current = { id, index };
    this.showRows();
    this.focusRow(id).scrollIntoView({ block: "nearest" });
    this.page.selection.hover(id);
  }
}
