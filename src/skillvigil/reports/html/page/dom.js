// DOM helpers. A string only ever becomes a text node or an attribute value, never markup.

const MARKS = { fail: "✕", error: "!", flaky: "~", pass: "✓", skip: "–" };

const byId = (id) => document.getElementById(id);
const compact = (children) => children.flat(Infinity).filter(Boolean);

/** `el("p.quiet", {title: "…"}, child, …)`. Attributes are optional, and falsy children are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...compact(children));
  return node;
}

const number = (value = 0) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const duration = (ms = 0) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);
const sum = (items, of) => items.reduce((total, item) => total + (of(item) ?? 0), 0);
const joinParts = (...parts) => compact(parts).join(" · ");

const icon = (status) => el(`span.icon.${status}`, { "aria-hidden": true }, MARKS[status]);
const badge = (status, word = status) => el(`span.badge.${status}`, icon(status), word);
const screenReaderText = (text) => el("span.unseen", text);
const button = (selector, label, click, attributes) =>
  el(`button${selector}`, { type: "button", click, ...attributes }, label);

function section(heading, title, ...children) {
  return compact(children).length ? el("section", el(heading, title), children) : null;
}

/** Turns the backticks in skillvigil's messages into code elements. */
function withInlineCode(text = "") {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));
}

function focusOn(node, options) {
  if (!node.matches("a, button, input")) node.tabIndex = -1;
  node.focus(options);
}

/** A click may add only some of the `many`. On paper, the label only says how many are missing. */
function setMoreLabel(more, many, action = "Show more") {
  more.replaceChildren(el("span.verb", `${action} `), `(${number(many)} not shown)`);
  more.hidden = !many;
}

/** Fills `parent` with the first `size` items, and returns the "Show more" button. */
function paged(parent, items, size, render) {
  let shown = 0;
  const add = (many) => {
    const nodes = items.slice(shown, shown + many).map(render);
    if (more.parentNode === parent) more.before(...nodes);
    else parent.append(...nodes);
    shown += nodes.length;
    setMoreLabel(more, items.length - shown);
    return nodes[0];
  };
  const more = button(".more", "", () => {
    const first = add(Math.max(size, shown, 20));
    focusOn(first.querySelector("a") ?? first);
  });
  more.showUpTo = (total) => add(Math.max(0, total - shown));
  add(size);
  return more;
}

function pagedList(selector, items, size, render) {
  const list = el(selector);
  return items.length ? [list, paged(list, items, size, render)] : null;
}

function copyable(command) {
  const text = el("code", command.split(/( )/).map((word) => (word === " " ? word : el("span", word)))); // no break inside a flag
  const copy = button("", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(command);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text); // a page served without TLS has no clipboard
      copy.textContent = "Selected";
    }
    setTimeout(() => (copy.textContent = "Copy"), 2000);
  }, { "aria-live": "polite" });
  return el("div.copyable", el("pre", text), copy);
}
