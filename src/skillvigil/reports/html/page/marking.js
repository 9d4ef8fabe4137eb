// Marks the matches of a search in what the page shows.

const MAX_MATCHES = 500; // in one view or row
const TEXT_BLOCKS = "pre, p, h2, h3, dd, li, th, td, div";

/** Where the texts, which are in search form, occur in `source`. The spans are in order and do not overlap. */
function matchSpans(source, texts) {
  const form = searchForm(source);
  if (!texts.some((text) => form.includes(text))) return [];
  // For each unit of the search form, the start and end of the character that it came from.
  const [starts, ends] = [[], []];
  for (const { 0: character, index } of source.matchAll(/.[\u0300-\u036f]*/gsu)) {
    for (let units = character < "\x80" && character.length === 1 ? 1 : searchForm(character).length; units > 0; units--) {
      starts.push(index);
      ends.push(index + character.length);
    }
  }
  const escaped = texts.toSorted((a, b) => b.length - a.length).map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const spans = [];
  for (const { 0: text, index } of form.matchAll(new RegExp(escaped.join("|"), "g"))) {
    const span = { start: Math.max(starts[index], spans.at(-1)?.end ?? 0), end: ends[index + text.length - 1] };
    if (span.start < span.end && spans.push(span) === MAX_MATCHES) break;
  }
  return spans;
}

/** The text nodes under `parent`, grouped so that a match can run across a highlight or a link. */
function textRuns(parent) {
  const walker = document.createTreeWalker(parent, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.closest("button, dt, h4, .icon, .unseen, .cut")) nodes.push(walker.currentNode);
  }
  return Map.groupBy(nodes, (node) => node.parentElement.closest(TEXT_BLOCKS)).values();
}

/** Wraps the part of each span that is in each node. Returns the first mark of each span. */
function markSpans(nodes, spans) {
  const firsts = [];
  let offset = 0;
  for (const node of nodes) {
    const [from, to] = [offset, (offset += node.length)];
    for (const [index, { start, end }] of [...spans.entries()].filter(([, span]) => span.start < to && span.end > from).reverse()) {
      const range = new Range();
      range.setStart(node, Math.max(start, from) - from);
      range.setEnd(node, Math.min(end, to) - from);
      const mark = el("mark.match");
      range.surroundContents(mark);
      firsts[index] ??= mark;
    }
  }
  return firsts;
}

/** Opens whatever hides a match, and returns the marks in order. */
function markMatches(parent, texts) {
  if (!texts.length) return [];
  for (const more of parent.querySelectorAll(".more")) more.showUpTo(Infinity);
  for (const fold of parent.querySelectorAll(".unfold")) {
    const hidden = searchForm(fold.hiddenText);
    if (texts.some((text) => hidden.includes(text))) fold.open();
  }
  const marks = [];
  for (const nodes of textRuns(parent)) {
    if (marks.length < MAX_MATCHES) marks.push(...markSpans(nodes, matchSpans(nodes.map((node) => node.data).join(""), texts)));
  }
  for (const mark of marks) mark.closest("details")?.setAttribute("open", "");
  return marks;
}

/** Says how many matches there are, with a button that goes from each to the next. */
function matchBar(marks) {
  let at = -1;
  const total = `${marks.length < MAX_MATCHES ? "" : "at least "}${number(marks.length)}`;
  const position = el("span", { "aria-live": "polite" }, `${total} ${marks.length === 1 ? "match" : "matches"} of the search`);
  const next = () => {
    marks[at]?.classList.remove("current");
    at = (at + 1) % marks.length;
    marks[at].classList.add("current");
    marks[at].scrollIntoView({ block: "center" });
    position.textContent = `Match ${number(at + 1)} of ${total}`;
  };
  return marks.length && el("p.note.matches", position, button(".plain", "Show the next match", next));
}
