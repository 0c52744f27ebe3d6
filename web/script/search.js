// The language of the search box. A task must match every term, and a term is a comparison such as
// `lr>=1e-3`, task numbers such as `#3,8-12`, or a word to look for.

const QUOTED = String.raw`"[^"]*"?`;
const OPERATOR = "[!<>=]=|[<>=]";
const TERM = new RegExp(
  String.raw`(${QUOTED}|[^\s"!<>=]+)\s*(${OPERATOR})\s*((?:${QUOTED}|,\s*|[^\s"])*)|${QUOTED}|\S+`,
  "g");

const ORDERINGS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

// What people call a failure, and how programs and drover word it.
const FAILURE_WORDS = new Map([
  ["oom", /\boom|out ?of ?memory|memory ?(ran out|error)|allocate memory|bad_alloc|alloc_failed/i],
  ["timeout", /timed? ?out/i],
  ["segfault", /SIGSEGV|segmentation fault|segfault/i],
]);

const MAX_LISTED = 8;

const unquoted = (text) => text.replaceAll('"', "");

// Returns NaN for anything but a number, or the text of one.
function numberIn(value) {
  if (typeof value === "number") return value;
  return typeof value === "string" && /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(value)
    ? Number(value) : NaN;
}

class Search {
  // A term has its `text`, a `test` of a task, and `explain`, which says why no task passes. One
  // that is still being typed has no `test`.
  constructor(text, run) {
    this.run = run;
    this.terms = [...text.matchAll(TERM)].map(([whole, name, operator, value]) => {
      const term = operator ? this.comparison(whole, unquoted(name), operator, value)
        : /^#[\d,#-]*$/.test(whole) ? this.numbers(whole) : this.word(unquoted(whole));
      return { text: whole.trim(), ...term };
    });
  }

  matches(task) {
    return this.terms.every(({ test }) => !test || test(task));
  }

  // Says what to type instead, or nothing if all is well. `isEmpty` is true if no task is shown.
  hint(isEmpty) {
    const { tasks, noun } = this.run;
    const faulty = this.terms.find(({ test }) => !test || (isEmpty && !tasks.some(test)));
    if (faulty) return faulty.explain();
    if (!isEmpty || this.terms.length === 0) return undefined;
    const count = tasks.filter((task) => this.matches(task)).length;
    if (count > 0) return `The search finds ${countOf(count, noun)}, which the other filters hide.`;
    const alone = ({ text, test }) => `\`${text}\` finds ${formatCount(tasks.filter(test).length)}`;
    return `No ${noun} matches all terms at once. Alone, ${this.terms.map(alone).join(", ")}.`;
  }

  // Returns, by name, how to `read` each thing that can be compared. A parameter hides anything
  // else of its name.
  get fields() {
    if (this.known) return this.known;
    const { run } = this;
    const fields = new Map();
    const add = (name, read, more) => fields.has(name) || fields.set(name, { read, ...more });
    for (const name of run.paramNames) add(name, (task) => task.params.get(name));
    if (run.status.metric) add(run.status.metric.name, (task) => task.knownValue);
    for (const name of run.measureNames) add(name, (task) => task.measures.get(name) ?? undefined);
    for (const name of run.metricNames) {
      const field = run.atBestNames.has(name) ? "atBest" : "metrics";
      add(name, (task) => task[field].get(name) ?? undefined);
    }
    add("state", (task) => [task.shownState, ...task.tags], { isList: true });
    if (run.status.kind === "queue") add("item", (task) => task.items, { isList: true });
    add("task", (task) => task.id);
    if (run.status.kind === "sweep") add("trial", (task) => task.trial ?? task.id);
    add("attempts", (task) => task.attempts);
    add("seconds", (task) => run.secondsOf(task.id));
    for (const name of run.metricNames)
      add(`last.${name}`, (task) => task.metrics.get(name) ?? undefined, { isUnlisted: true });
    return (this.known = fields);
  }

  comparison(whole, name, operator, value) {
    const field = this.fields.get(name);

    // Items and reasons have such text too, as in "year=2020/part-1.csv".
    if (!field) return { ...this.word(unquoted(whole)), explain: () => this.explainName(name) };
    const describe = () => this.describe(name);
    if (value === "") return { explain: describe };
    const { read, isList } = field;
    const explain = () => `No ${this.run.noun} has \`${whole}\`. ${describe()}`;
    if (operator in ORDERINGS) {
      const [isInOrder, bound] = [ORDERINGS[operator], numberIn(unquoted(value))];
      if (Number.isNaN(bound)) return { explain: () => `\`${operator}\` needs a number after it.` };
      return { test: (task) => isInOrder(numberIn(read(task)), bound), explain };
    }
    const choices = value.match(/(?:"[^"]*"?|[^",\s])+/g) ?? [];
    const format = (found) => this.run.formatOf(`search ${name}`, read)(found);
    const tests = [...new Set([value, unquoted(value), ...choices.map(unquoted)])]
      .map((text) => equalityWith(text, format));
    const isEqual = (found) => tests.some((test) => test(found));
    const has = (task) => (isList ? read(task).some(isEqual) : isEqual(read(task)));
    return { test: operator === "!=" ? (task) => !has(task) : has, explain };
  }

  numbers(text) {
    const { noun, lastTask } = this.run;
    const ids = new Set(parseNumbers(text).ids);
    const explain = () => `The ${noun}s are numbered up to ${lastTask}. Try \`#1\` or \`#1,3-5\`.`;
    return { test: /\d/.test(text) ? (task) => ids.has(task.id) : undefined, explain };
  }

  // A word is looked for in the reason, the items and the parameters' texts. It may also be a state
  // or a number of the task's.
  word(word) {
    const [lower, number] = [word.toLowerCase(), numberIn(word)];
    const edge = FAILURE_WORDS.has(lower) ? "\\b" : ""; // The model "bloom" is no failure.
    const literal = new RegExp(edge + word.replace(/[^\w\s]/g, "\\$&"), "i");
    const inReason = FAILURE_WORDS.get(lower) ?? (Number.isNaN(number) ? literal
      : new RegExp(`(?<![\\w.])${literal.source}(?!\\w|\\.\\d)`, "i"));
    const inParam = (value) =>
      (typeof value === "number" ? value === number : literal.test(formatExactly(value)));
    const inItem = (item) => literal.test(item);
    const test = (task) =>
      task.id === number || task.shownState === lower || task.tags.includes(lower) ||
      inReason.test(task.remark ?? "") || task.items.some(inItem) ||
      [...task.params.values()].some(inParam);
    const explain = () => (this.fields.has(word)
      ? `Compare it with a value, as in \`${word}=…\` or \`${word}>…\`. ${this.describe(word)}`
      : `No reason, item or parameter's value contains \`${word}\`. ${this.listNames(word)}`);
    return { test, explain, inItem };
  }

  // Returns the first of the task's items that the search has asked for, or undefined.
  foundItem(task) {
    const tests = this.terms.map((term) => term.inItem).filter(Boolean);
    return tests.length > 0 ? task.items.find((item) => tests.some((t) => t(item))) : undefined;
  }

  explainName(name) {
    return `There is no parameter or metric \`${name}\`. ${this.listNames(name)}`;
  }

  // Names that resemble the one typed come first.
  listNames(typed) {
    const names = [...this.fields].filter(([, field]) => !field.isUnlisted).map(([name]) => name);
    const resembles = (name) => name.toLowerCase().includes(typed.toLowerCase());
    return `You can compare ${listSome(names.sort((a, b) => resembles(b) - resembles(a)))}.`;
  }

  describe(name) {
    const { read, isList } = this.fields.get(name);
    const found = isList ? this.run.tasks.flatMap(read) : this.run.tasks.map(read);
    const values = [...new Set(found)].filter((value) => value !== undefined);
    if (values.length === 0) return `No ${this.run.noun} has a value for \`${name}\` yet.`;
    const format = formatAmong(values);
    const isNumeric = values.every(Number.isFinite);
    if (isNumeric) values.sort((a, b) => a - b);
    return isNumeric && values.length > MAX_LISTED
      ? `\`${name}\` goes from ${format(values[0])} to ${format(values.at(-1))}.`
      : `\`${name}\` is ${listSome([...new Set(values.map(format))])}.`;
  }
}

// Returns the test of whether a value equals the text. "none" also equals a missing value, and a
// number also equals what `format` rounds it to, so that it can be copied from the table.
function equalityWith(text, format) {
  const [lower, number] = [text.toLowerCase(), numberIn(text)];
  return (value) => {
    if (value == null) return lower === "none" || (value === null && lower === "null");
    if (typeof value === "number") {
      const isClose = Math.abs(value - number) <= Math.abs(number) / 1000;
      return value === number || (isClose && Number(format(value)) === number);
    }
    if (typeof value !== "string") return formatExactly(value).toLowerCase() === lower;
    return value === text || (Math.abs(number) < 2 ** 53 && numberIn(value) === number);
  };
}

function listSome(texts) {
  const listed = texts.slice(0, MAX_LISTED).map((text) => `\`${clip(text, 40)}\``);
  if (texts.length > MAX_LISTED) listed.push(`${formatCount(texts.length - MAX_LISTED)} more`);
  return listed.length > 1 ? `${listed.slice(0, -1).join(", ")} or ${listed.at(-1)}` : listed[0];
}
