// One row of the table of tasks. It shows one task after another as the user scrolls.

class TaskRow {
  id = null;
  cells = [];

  constructor(table) {
    this.table = table;
    const { selection } = table.page;
    const onKey = keyListener({
      Enter: () => selection.open(this.id),
      " ": ({ repeat }) => repeat || selection.toggleChosen(this.id),
      ArrowUp: () => table.moveBy(-1),
      ArrowDown: () => table.moveBy(1),
      PageUp: () => table.moveBy(-VISIBLE_ROWS),
      PageDown: () => table.moveBy(VISIBLE_ROWS),
      Home: () => table.moveBy(-Infinity),
      End: () => table.moveBy(Infinity),
    });
    const tick = checkbox("", { tabIndex: -1, onclick: () => selection.toggleChosen(this.id) });
    this.box = tick.firstChild;
    this.number = el("span");
    this.element = el("div.row", {
      role: "row",
      onclick: (event) => tick.contains(event.target) || selection.click(this.id, event),
      onkeydown: (event) => event.target.matches("button") || onKey(event),
      onfocusin: () => table.makeCurrent(this.id),
      onpointermove: () => selection.hover(this.id),
    }, el("div", { role: "gridcell", "data-kind": "task" }, tick, this.number));
  }

  get hasFocus() {
    return this.element.contains(document.activeElement);
  }

  // The first column is the task's number.
  showCells(task) {
    const { columns, page } = this.table;
    this.id = task.id;
    this.placing = null;
    this.box.ariaLabel = `Compare ${page.run.noun} ${task.id}`;
    showText(this.number, String(task.id));
    for (const cell of this.cells.splice(columns.length - 1)) cell.remove();
    columns.slice(1).forEach((column, i) => {
      this.cells[i] ??= this.element.appendChild(el("div", { role: "gridcell" }));
      this.showCell(this.cells[i], column, task);
    });
  }

  showCell(cell, { key, read, show, note, blank }, task) {
    const { letters, page } = this.table;
    const value = read(task);
    const isBlank = value === undefined;
    const content = isBlank ? blank?.(task) || ""
      : show ? show(value, task) : page.run.formatOf(`column ${key}`, read)(value);
    if (typeof content === "string") {
      showText(cell, clip(content, 200));
      letters.set(key, Math.max(content.length, letters.get(key) ?? 0));
    } else {
      refill(cell, content);
    }
    cell.classList.toggle("number", typeof value === "number" && typeof content === "string");
    cell.title = isBlank ? "" : clip(formatExactly(value) + (note?.(task) || ""), 500);
    const kind = isBlank ? "" : key;
    if (cell.dataset.kind !== kind) cell.dataset.kind = kind;
    if (kind === "value") cell.style.setProperty("--state", colourOf(task));
  }

  // Most calls change nothing, and then touch nothing that the browser would have to draw again.
  place(task, index, isTabStop) {
    const { selection, colours } = this.table.page;
    const { element, box } = this;
    const [isFocused, isChosen] = [selection.isFocused(task.id), selection.chosen.has(task.id)];
    const colour = (isChosen && colours.of(task)) || "";
    const placing = [index, isTabStop, isFocused, isChosen, colour].join();
    if (placing === this.placing) return;
    this.placing = placing;
    element.classList.toggle("focused", isFocused);
    element.ariaSelected = box.checked = isChosen;
    box.style.accentColor = colour;
    element.ariaRowIndex = index + 2;
    element.style.top = `${index * ROW_HEIGHT}px`;
    for (const stop of [element, ...element.getElementsByTagName("button")])
      stop.tabIndex = isTabStop ? 0 : -1;
  }
}

// Leaves the same text alone, since the user may have selected it.
function showText(element, text) {
  const node = element.firstChild;
  if (!(node instanceof Text) || node.nextSibling) element.textContent = text;
  else if (node.data !== text) node.data = text;
}

// The label makes the box easier to hit.
const checkbox = (name, properties) =>
  el("label.tick", {}, el("input", { type: "checkbox", "aria-label": name, ...properties }));
