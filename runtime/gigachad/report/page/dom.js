// Building elements. Every string that reaches the page goes through `plain` into a text node.

const HIDDEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]/gu;

function plain(text) {
  const spelt = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replace(HIDDEN, spelt);
}

function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child || child === 0) fragment.append(plain(child));
  }
  element.replaceChildren(fragment);
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null) element.setAttribute(name, plain(value));
  }
  return fill(element, children);
}

function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function card(id, title, ...children) {
  return html("section", { class: "card", id }, html("h2", {}, title), children);
}

function note(...children) {
  return html("p", { class: "note" }, children);
}

function scrolling(element) {
  return html("div", { class: "scroll", tabindex: 0 }, element);
}

function table(headers, rows) {
  const line = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const head = html("thead", {}, line("th", headers));
  return html("table", {}, head, html("tbody", {}, rows.map((cells) => line("td", cells))));
}

/** A row of buttons of which one is pressed. `options` holds [value, label] pairs. */
function switcher(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) => {
    const click = (event) => {
      for (const button of buttons) button.ariaPressed = button === event.currentTarget;
      choose(value);
    };
    return html("button", { "aria-pressed": value === chosen, click }, text);
  });
  return html("div", { class: "switcher", role: "group", "aria-label": label }, buttons);
}

const numberFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const figure = (value) => (value < 1000 ? numberFormat.format(value) : whole(Math.round(value)));
const whole = (value) => value.toLocaleString("en");
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);

/** Never 100% with a miss, nor 0% with a pass. */
function percent(share) {
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share, 0.001), 0.999) : share;
  return `${(shown * 100).toFixed(1)}%`;
}

const interval = (bounds) => bounds.map((bound) => (bound * 100).toFixed(1)).join("–");

