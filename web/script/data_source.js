// The two sources of a page's data. src/ui/query.c defines the queries.

// Queries the server of `drover ui`.
class LiveSource {
  isLive = true;

  async get(path, fields, signal) {
    const token = new URLSearchParams(location.search).get("token");
    const response = await fetch(`${path}?${new URLSearchParams({ token, ...fields })}`, { signal })
      .catch(() => Promise.reject(new Error("`drover ui` does not answer; is it still running?")));
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  runs(signal) {
    return this.get("runs", {}, signal);
  }

  async ask(run, what, details, signal) {
    const answer = await this.get("ask", { run, what, with: JSON.stringify(details) }, signal);
    if (answer.error) throw new Error(answer.error);
    return answer;
  }
}

// Answers from the data that `drover report` embedded in the page; see src/ui/report_data.c.
class ReportSource {
  isLive = false;

  constructor(data) {
    this.data = data;
    this.name = data.status.status.name;
    const index = (answer) =>
      ({ ...answer, byTask: new Map(answer.curves?.map((curve) => [curve.task, curve])) });
    this.curveAnswers = [{ ...data.curves, metric: undefined }, ...data.other_curves].map(index);
  }

  async ask(run, what, details) {
    const whole = this.data[what];
    if (whole?.unknown) return whole;
    switch (what) {
      case "tasks":
        return { tasks: whole.tasks.filter((task) => task.task > details.after) };
      case "events":
        return { ...whole, events: whole.events.filter((event) => event.id > details.after) };
      case "readings":
        return details.after ? { ...whole, readings: [] } : whole;
      case "curves":
        return this.curves(details);
      case "files":
        return this.files(details);
      case "log":
        return this.log(run, details);
      default:
        return whole;
    }
  }

  files({ task }) {
    return this.data.files?.find((each) => each.task === task) ??
      { remark: "This report does not list them." };
  }

  curves({ metric, line, tasks }) {
    const { step, lines, error, byTask } =
      this.curveAnswers.find((each) => each.metric === metric && each.line === line) ?? {};
    if (error) throw new Error(error);
    if (lines) return { lines };
    const curve = (task) => byTask?.get(task) ?? { task, steps: [], values: [], isLacking: true };
    return { step, curves: tasks.map(curve) };
  }

  log(run, { task, attempt }) {
    const log = this.data.logs.find((each) => each.task === task && each.attempt === attempt);
    if (!log) throw new Error(`This report lacks that log; \`drover logs ${run} ${task}\` has it.`);
    return log;
  }
}
