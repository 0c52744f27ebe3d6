// The colours of the tasks that are being compared, which all charts share. A task keeps its colour
// while it stays in view, and has the same one every time unless another task has taken that.

const SERIES_COLOURS = 10;

// More chosen tasks than this could not be told apart, so only the first are compared.
const MAX_COMPARED = 50;

class TaskColours {
  slots = new Map(); // by groupOf()
  leading = [];

  constructor({ run, selection }) {
    this.run = run;
    this.selection = selection;
  }

  // The repeats of a trial are drawn as one, unless the user wants them apart.
  get joinsRepeats() {
    return Boolean(this.run.status.repeats) && this.selection.setting("curves.band") !== "off";
  }

  groupOf(task) {
    return this.joinsRepeats ? task.trial : task.id;
  }

  get compared() {
    return this.selection.chosenTasks(this.run).slice(0, MAX_COMPARED);
  }

  // Call this before of(). The `leading` tasks have colours while none are chosen.
  assign(leading = this.leading) {
    this.leading = leading;
    const { compared } = this;
    const opened = this.run.byId.get(this.selection.opened);
    const tasks = [...(compared.length > 0 ? compared : leading), opened];
    const groups = new Set(tasks.filter(Boolean).map((task) => this.groupOf(task)));
    for (const group of this.slots.keys()) if (!groups.has(group)) this.slots.delete(group);
    for (const group of [...groups].filter((each) => !this.slots.has(each))) {
      const taken = new Set(this.slots.values());
      const order = Array.from({ length: SERIES_COLOURS }, (_, i) => (group + i) % SERIES_COLOURS);
      this.slots.set(group, order.find((slot) => !taken.has(slot)) ?? order[0]);
    }
  }

  // Returns undefined for a task without a colour.
  of(task) {
    const slot = this.slots.get(this.groupOf(task));
    return slot === undefined ? undefined : theme.get(`series-${slot}`);
  }
}
