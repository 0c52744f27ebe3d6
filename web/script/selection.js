// What the user has asked to see: the filters, the table's order, the chosen tasks, the open task
// and the views' own settings. All views share it, and the address holds all but the hovering.

class Selection {
  hovered = null;
  isDragging = false; // a brush is being dragged, so views skip slow work

  // `onChange` gets the kinds of change that RunPage describes.
  constructor(runName, onChange) {
    this.runName = runName;
    this.onChange = onChange;
    this.load(address.read().fields);
  }

  // Anybody may have written the fields, so whatever makes no sense is left out.
  load(fields) {
    this.text = fields.get("q") ?? "";
    const isKnown = (state) => SHOWN_STATES.includes(state) || TASK_TAGS.has(state);
    this.states = new Set(fields.get("state")?.split(",").filter(isKnown)); // and tags
    this.order = fields.get("sort") ?? ""; // a column's key, after a "-" if it descends
    this.brushes = new Map(); // by an axis's key
    this.chosen = new Set(parseNumbers(fields.get("chosen") ?? "").ids); // in the order of choosing
    this.opened = /^\d+$/.test(fields.get("open")) ? Number(fields.get("open")) : null;
    this.settings = new Map(); // lists of strings
    for (const name of new Set(fields.keys())) {
      const [, owner, key] = name.match(/^(\w+)\.(.+)$/s) ?? [];
      const brush = owner === "brush" && axisReader(key) && Brush.fromWords(fields.getAll(name));
      if (brush && !brush.isEmpty) this.brushes.set(key, brush);
      else if (owner && owner !== "brush") this.settings.set(name, fields.getAll(name));
    }
  }

  toFields() {
    const each = (name, values) => values.map((value) => [name, value]);
    const single = [
      ["q", this.text],
      ["state", [...this.states].join(",")],
      ["sort", this.order],
      ["chosen", formatNumbers(this.chosen, ",")],
      ["open", String(this.opened ?? "")],
    ];
    return new URLSearchParams([
      ...single.filter(([, value]) => value),
      ...[...this.brushes].flatMap(([key, brush]) => each(`brush.${key}`, brush.toWords())),
      ...[...this.settings].flatMap(([name, values]) => each(name, values)),
    ]);
  }

  // Follows the address after Back, Forward or a link.
  restore() {
    this.load(address.read().fields);
    this.onChange("filter", "chosen", "settings", "focus");
  }

  commit(change, gesture) {
    if (!this.isDragging) address.write(this.runName, this.toFields(), gesture);
    this.onChange(change);
  }

  get isFiltered() {
    return this.states.size > 0 || this.text.trim() !== "" || this.brushes.size > 0;
  }

  // Sets `isMatch` on every task, and `count` to the number that match the filters. A task must be
  // in one of the states, and have all the tags.
  mark(run) {
    const states = [...this.states].filter((state) => !TASK_TAGS.has(state));
    const tags = [...this.states].filter((state) => TASK_TAGS.has(state));
    const brushes = [...this.brushes].map(([key, brush]) => ({ read: axisReader(key), brush }));
    this.query = new Search(this.text, run);
    this.count = 0;
    for (const task of run.tasks) {
      task.isMatch =
        (states.length === 0 || states.includes(task.shownState)) &&
        tags.every((tag) => task.tags.includes(tag)) &&
        brushes.every(({ read, brush }) => brush.has(read(task))) &&
        this.query.matches(task);
      this.count += task.isMatch;
    }
  }

  toggleState(state) {
    if (!this.states.delete(state)) this.states.add(state);
    this.commit("filter");
  }

  search(text) {
    this.text = text;
    this.commit("filter", "search");
  }

  // A null brush removes the axis's brush.
  brush(key, brush, { isDragging = false, gesture } = {}) {
    if (brush && (isDragging || !brush.isEmpty)) this.brushes.set(key, brush);
    else this.brushes.delete(key);
    this.isDragging = isDragging;
    this.commit("filter", gesture);
  }

  clear() {
    this.states.clear();
    this.brushes.clear();
    this.text = "";
    this.commit("filter");
  }

  // Only the table has an order, and it redraws itself.
  sort(order) {
    this.order = order;
    address.write(this.runName, this.toFields());
  }

  // The chosen tasks are the ones to compare, whatever the filters are.
  choose(ids, gesture) {
    this.chosen = new Set(ids);
    this.commit("chosen", gesture);
  }

  toggleChosen(id) {
    if (!this.chosen.delete(id)) this.chosen.add(id);
    this.commit("chosen");
  }

  // Leaves out the numbers that the run does not have yet.
  chosenTasks(run) {
    return [...this.chosen].map((id) => run.byId.get(id)).filter(Boolean);
  }

  // A view's setting is named "VIEW.NAME". Its values are strings from the address, which the view
  // must check. This gives the first one, or undefined.
  setting(name) {
    return this.settingList(name)[0];
  }

  settingList(name) {
    return this.settings.get(name) ?? [];
  }

  // `value` may be a list, and null or an empty list restores the default. With `isGradual`, as for
  // a slider, consecutive changes make one entry of the history.
  set(name, value, { isGradual = false } = {}) {
    const values = [value ?? []].flat().map(String);
    if (values.length > 0) this.settings.set(name, values);
    else this.settings.delete(name);
    this.commit("settings", isGradual ? name : null);
  }

  open(id) {
    if (id === this.opened) return;
    this.opened = id;
    this.commit("focus");
  }

  // A click on a task opens it. With Ctrl, Cmd or Shift it chooses it instead.
  click(id, { ctrlKey, metaKey, shiftKey }) {
    if (id > 0 && (ctrlKey || metaKey || shiftKey)) this.toggleChosen(id);
    else this.open(id);
  }

  hover(id) {
    if (id === this.hovered) return;
    this.hovered = id;
    this.onChange("focus");
  }

  isFocused(id) {
    return id === this.opened || id === this.hovered;
  }
}
