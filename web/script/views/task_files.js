// The part of a task's details that lists its files, and gives the commands that fetch them and
// run the task again.

const MAX_FILES = 200;
const FILES_STALE_MS = 10_000; // The row of a running task changes at each of its reports.

class TaskFiles {
  element = el("div.about", { id: "files" });

  constructor(page) {
    this.page = page;
  }

  async show(task) {
    const isOther = task.id !== this.task?.id;
    const key = `${task.id} ${task.state} ${task.attempts}`;
    const isFresh = task.state !== "running" || performance.now() < this.askedAt + FILES_STALE_MS;
    this.task = task;
    if (key === this.key && isFresh) return;
    this.key = key;
    this.askedAt = performance.now();
    if (isOther) this.draw({ remark: "Loading…" });
    const listing = await this.page.run.ask("files", { task: task.id, limit: MAX_FILES })
      .catch((error) => ({ remark: error.message }));
    if (key === this.key) this.draw(listing);
  }

  // A listing has a `remark` in place of its files if those are not known.
  draw({ files, count, bytes, has_checkpoint, on = "", remark }) {
    const { id, state } = this.task;
    const { name } = this.page.run;
    const part = (title, ...content) => el("section", {}, el("h3", {}, title), content);
    const hint = (text) => el("p.hint", {}, withCode(text));
    const none = ["pending", "running"].includes(state) ? "None so far." : "It left none.";
    const pull = `drover pull ${name} --task ${id}${has_checkpoint ? " --checkpoints" : ""}${on}`;
    refill(this.element,
      part(joinWithDots(["Files", count > 0 && `${formatCount(count)}, ${formatBytes(bytes)}`]),
        count > 0 ? el("ul.files", { tabIndex: 0, "aria-label": "Files" }, files.map(fileRow))
          : hint(remark ?? none),
        count > files?.length && hint(`and ${formatCount(count - files.length)} more`)),
      count !== 0 && part("To fetch them", el("pre.command", {}, pull)),
      part("To run it again", el("pre.command", {}, `drover rerun ${name} ${id}${on}`)));
  }
}

// A name that reads from right to left must not reorder the text around it.
const fileRow = ({ path, size, target, in_checkpoint }) =>
  el("li", {},
    el("span", {}, in_checkpoint && "checkpoint/", el("bdi", {}, path),
      target !== undefined && [" → ", el("bdi", {}, target)]),
    el("span.hint", {}, size === undefined ? "link" : formatBytes(size)));
