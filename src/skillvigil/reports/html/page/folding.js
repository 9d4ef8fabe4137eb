// Hides the middle of a long text behind a button.

const CUT = /\n\[\.\.\. (\d[\d,]*) bytes cut \.\.\.\]\n/;
const LONG_LINE = { limit: 1200, start: 400, end: 160 };

/** `hiddenText` is for the search, which opens a fold that holds a match. */
function foldButton(selector, label, hiddenText, content) {
  const unfold = button(selector, [el("span.verb", "Show "), label], () => focusOn(unfold.open(), { preventScroll: true }));
  unfold.hiddenText = hiddenText;
  unfold.open = () => {
    const middle = el("span", content());
    unfold.replaceWith(middle);
    return middle;
  };
  return unfold;
}

function foldLine(line) {
  const { limit, start, end } = LONG_LINE;
  const characters = line.length > limit ? [...line] : [];
  if (characters.length <= limit) return line;
  const [head, middle, tail] = [characters.slice(0, start), characters.slice(start, -end), characters.slice(-end)];
  const label = `${number(middle.length)} more characters of this line`;
  return [head.join(""), foldButton(".unfold", label, line, () => middle.join("")), tail.join("")];
}

/** Keeps whole lines that fill about `first` and `last` rows of the screen. */
function foldLines(text, first, last, lineView) {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const rows = (line) => Math.ceil(line.length / 160);
  const fitting = (chosen, room) => {
    const beyond = chosen.findIndex((line) => (room -= rows(line)) + rows(line) <= 0);
    return beyond < 0 ? chosen.length : beyond;
  };
  const start = fitting(lines, first);
  const end = lines.length - fitting(lines.slice(start).reverse(), last);
  const show = (chosen) => chosen.map((line) => lineView(foldLine(line), line));
  const hidden = lines.slice(start, end);
  if (sum(hidden, rows) < 4) return show(lines);
  const content = () => hidden.map((line) => lineView(line, line));
  const unfold = foldButton(".unfold", count(hidden.length, "more line"), hidden.join(""), content);
  return [show(lines.slice(0, start)), unfold, show(lines.slice(end))];
}

/** The places where the text was cut for good always stay in sight, so that a button's count is all that it adds. */
function collapsible(text, first, last, lineView = (content) => content) {
  const parts = text.split(CUT);
  return parts.map((part, index) => (index % 2
    ? el("span.cut.quiet", `[${part} bytes are left out of this page]`)
    : foldLines(part, index ? 1 : first, index < parts.length - 1 ? 1 : last, lineView)));
}

/** `text` is a string, or [before, quote, after]. About `lines` lines stay visible. */
function markedText(text = "", lines = 20) {
  const fifths = (many) => Math.ceil((lines * many) / 5);
  if (!Array.isArray(text)) return collapsible(text.trimEnd(), fifths(2), fifths(3));
  const [before, quote, after] = text;
  return [
    collapsible(before, fifths(0.5), fifths(2)),
    el("mark.quote", collapsible(quote, fifths(3), fifths(2))),
    collapsible(after.trimEnd(), fifths(1), fifths(0.5)),
  ];
}
