// Helpers that build the DOM. Text is inserted only as text nodes, and the page's
// Content-Security-Policy forbids any other way.

// Creates an element. `tag` may have classes, as in "div.card.wide". A property with a hyphen, such
// as "aria-label", becomes an attribute. Children may be nested arrays, and those that are null or
// false are left out. A property such as "onclick" adds a listener, whose result is ignored.
function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.includes("-")) element.setAttribute(key, value);
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else element[key] = value;
  }
  return fill(element, children);
}

function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false);
  keepFocus(element, () => element.replaceChildren(...shown));
  return element;
}

// Like fill(), but changes nothing if the content is the same. A live page thus keeps the text that
// the user has selected and the button that is being pressed.
function refill(element, ...children) {
  const fresh = fill(element.cloneNode(false), children);
  if (!fresh.isEqualNode(element)) fill(element, [...fresh.childNodes]);
}

const CROSS = "M6 6l12 12M18 6L6 18";

function icon(path) {
  const space = "http://www.w3.org/2000/svg";
  const picture = document.createElementNS(space, "svg");
  picture.setAttribute("viewBox", "0 0 24 24");
  picture.setAttribute("aria-hidden", "true");
  picture.appendChild(document.createElementNS(space, "path")).setAttribute("d", path);
  return picture;
}

const stateLabel = (state) => el("span.state", { "data-state": state }, state);

// A panel with a title. showNote() replaces its body with a message, until it is called with none.
class Card {
  constructor(id, title, ...body) {
    this.title = el("h2", {}, title);
    this.hint = el("span.hint");
    this.tools = el("div.tools");
    this.body = el("div.body", {}, body);
    this.note = el("p.note", { hidden: true });
    const heading = el("header", {}, this.title, this.hint, this.tools);
    this.element = el("section.card", { id }, heading, this.body, this.note);
  }

  showNote(note) {
    refill(this.note, note);
    this.note.hidden = !note;
    this.body.hidden = this.tools.hidden = this.hint.hidden = Boolean(note);
  }
}

const tooltip = {
  element: el("div.tooltip", { hidden: true }),

  // `facts` are pairs of a name and a text.
  show(event, heading, facts = []) {
    const box = fill(this.element, el("div.heading", {}, heading), factList(facts));
    box.hidden = false;
    const gap = 14;
    const beside = (at, size, room) => (at + gap + size < room ? at + gap : at - gap - size);
    box.style.left = `${Math.max(beside(event.clientX, box.offsetWidth, innerWidth), 0)}px`;
    box.style.top = `${Math.max(beside(event.clientY, box.offsetHeight, innerHeight), 0)}px`;
  },

  hide() {
    this.element.hidden = true;
  },
};

function factList(facts) {
  const pair = ([name, text]) => [el("dt", {}, name), el("dd", {}, text)];
  return el("dl.facts", {}, facts.map(pair));
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Calls `refresh` repeatedly until the signal aborts. `refresh` returns how many milliseconds to
// wait before the next call. Polling pauses while the tab is hidden.
async function poll(signal, refresh) {
  while (!signal.aborted) {
    await pause(await refresh());
    while (document.hidden && !signal.aborted) await pause(200);
  }
}
