// Controls for the views' settings. Each is made once, so that it keeps the focus, and shows its
// setting whenever it is told to.

// A button for a setting that is "on" or "off". While it is neither, the view decides.
class Switch {
  constructor({ selection }, name, label, title) {
    this.selection = selection;
    this.name = name;
    const onclick = () => selection.set(name, this.isPressed ? "off" : "on");
    this.element = el("button.chip", { title, onclick }, label);
  }

  get choice() {
    const value = this.selection.setting(this.name);
    return ["on", "off"].includes(value) ? value === "on" : undefined;
  }

  // A button that has the focus stays until it loses that.
  show(isOffered, isPressed = this.choice ?? false) {
    this.isPressed = isPressed;
    this.element.setAttribute("aria-pressed", isPressed);
    this.element.hidden = !isOffered && document.activeElement !== this.element;
  }
}

// A menu for a setting that is the `key` of one of its options.
class Menu {
  constructor({ selection }, name, label) {
    this.selection = selection;
    this.name = name;
    const onchange = () => selection.set(name, this.element.value);
    this.element = el("select.chip", { "aria-label": label, title: label, onchange });
  }

  // Options have a `key`, a `name` and perhaps a `group`. Returns the one that is selected.
  show(options, fallback = options[0]) {
    const setting = this.selection.setting(this.name);
    const selected = options.find(({ key }) => key === setting) ?? fallback;
    const inGroup = (label) => options.filter(({ group }) => group === label)
      .map(({ key, name }) => el("option", { value: key }, clip(name, 60)));
    refill(this.element, [...new Set(options.map(({ group }) => group))]
      .map((label) => (label ? el("optgroup", { label }, inGroup(label)) : inGroup(label))));
    if (this.element.value !== selected.key) this.element.value = selected.key;
    return selected;
  }
}

// Changes with the settings of one view, so that it need not draw again for those of the others.
const signatureOfSettings = ({ settings }, view) =>
  JSON.stringify([...settings].filter(([name]) => name.startsWith(`${view}.`)));

const CHART_KEYS = "Arrow keys move, Enter opens and Space chooses.";

// Lets the keyboard do on a plot what makePickable() lets the pointer do. `move` is given how far
// to go {across, up}, where `across` may be infinite. It returns what it has reached, as
// makePickable()'s `pick` does, with its pixels as `left` and `top`.
function makeKeyboardPickable({ canvas }, { run, selection }, move) {
  let found = null;
  const reach = (across, up) => {
    found = move({ across, up });
    if (!found) return;
    const { task, heading, facts, left, top } = found;
    const box = canvas.getBoundingClientRect();
    selection.hover(task.id);
    tooltip.show({ clientX: box.left + left, clientY: box.top + top },
      heading ?? [run.label(task.id), stateLabel(task.shownState)], facts ?? factsOf(run, task));
  };
  canvas.tabIndex = 0;
  canvas.setAttribute("role", "application");
  canvas.setAttribute("aria-description", CHART_KEYS);
  tooltip.element.setAttribute("role", "status");
  const by = (across, up) => ({ shiftKey }) => reach(across * (shiftKey ? 10 : 1), up);
  canvas.addEventListener("keydown", keyListener({
    ArrowLeft: by(-1, 0),
    ArrowRight: by(1, 0),
    ArrowUp: by(0, 1),
    ArrowDown: by(0, -1),
    Home: by(-Infinity, 0),
    End: by(Infinity, 0),
    Enter: () => found && selection.open(found.task.id),
    " ": () => found && selection.toggleChosen(found.task.id),
  }));
  canvas.addEventListener("blur", () => {
    found = null;
    selection.hover(null);
    tooltip.hide();
  });
}
