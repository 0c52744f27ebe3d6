// What the page says about changes by hand, and about tasks that may need one. It only shows the
// commands, since the page cannot change a run.

// The record of what people have changed in the run, newest first.
class SteeringList {
  constructor(page) {
    this.page = page;
    this.title = el("summary");
    this.list = el("ol");
    this.element = el("details.hint", { id: "steering" }, this.title, this.list);
  }

  render() {
    const { run, selection } = this.page;
    const changes = [...run.status.steering ?? []].reverse();
    this.element.hidden = changes.length === 0;
    if (this.element.hidden) return;
    const describe = ({ by, text }) => [by && `${by} `, text];
    refill(this.title, "Changes by hand. Latest: ", describe(changes[0]));
    refill(this.list, changes.map((change) => {
      const search = `#${formatNumbers(change.tasks ?? [], ",")}`;
      const onclick = () => selection.search(search);
      return el("li", {}, el("time", {}, formatTime(change.at)), describe(change), " ",
        change.tasks?.length > 0 && el("button.link", { "data-key": search, onclick }, "Show"));
    }));
  }
}

// Returns the text of an alert, or undefined if no task is stalled.
function describeStalled(run) {
  const stalled = run.status.running.filter((each) => each.stalled_seconds != null);
  if (stalled.length === 0) return undefined;
  const [{ task }] = stalled;
  const numbers = clip(formatNumbers(stalled.map((each) => each.task).sort((a, b) => a - b)), 80);
  const who =
    stalled.length > 1 ? `${capitalised(run.noun)}s ${numbers} are` : `${run.label(task)} is`;
  return `${who} stalled, with no output and no use of CPU or GPU. ${stalledRemedy(run, task)}`;
}

const stalledRemedy = ({ name }, id) =>
  `\`drover exec ${name} ${id}\` looks inside, and \`drover cancel ${name} ${id}\` ends it.`;

function taskLink({ run, selection }, id, text = run.label(id)) {
  const onclick = (event) => {
    event.stopPropagation(); // It may lie in a row, which opens another task.
    selection.click(id, event);
  };
  return el("button.link", { "data-key": `task ${id}`, onclick }, text);
}

// Returns what there is to say about a task, or undefined. A split batch links to its halves.
function remarkOn(page, task) {
  if (task.stalledSeconds !== undefined) {
    return withCode(`Idle for ${formatDuration(task.stalledSeconds)}. ` +
      stalledRemedy(page.run, task.id));
  }
  if (task.shownState !== "split") return task.remark && [task.remark];
  const [first, second] = task.halves.map((id) => taskLink(page, id, `#${id}`));
  return ["split into ", first, " and ", second, ` after ${task.reason.replace(SPLIT_REASON, "")}`];
}
