// Shows one trial's transcript.

const MARKED_BY = { judge: "the judge's quote", evidence: "the evidence" };

/** Collapses the middle of a long text behind a button. */
function collapsible(text, first, last) {
  const lines = text.match(/[^\n]{1,160}\n?|\n/gu) ?? []; // a very long line counts as several
  const hidden = lines.length - first - last;
  if (hidden < 4) return text;
  const middle = el("span", lines.slice(first, -last).join(""));
  const unfold = button(".unfold", `Show ${number(hidden)} more lines`, () => {
    unfold.open();
    focusOn(middle, { preventScroll: true });
  });
  unfold.open = () => unfold.replaceWith(middle);
  return [lines.slice(0, first).join(""), unfold, lines.slice(-last).join("")];
}

/** `text` is a string, or [before, quote, after]. About `lines` lines stay visible. */
function markedText(text = "", lines = 20) {
  const fifths = (many) => Math.ceil((lines * many) / 5);
  if (!Array.isArray(text)) return collapsible(text.trimEnd(), fifths(2), fifths(3));
  const [before, quote, after] = text;
  return [collapsible(before, fifths(0.5), fifths(2)), el("mark", quote), collapsible(after.trimEnd(), fifths(1), fifths(0.5))];
}

const output = (text, lines) => el("pre.output", text?.length ? markedText(text, lines) : el("span.quiet", "no output"));

function shell(input = "", text, ending, lines = 20) {
  const head = el("div.input", el("pre", markedText(input, lines / 2)), ending && el("span.quiet", ending));
  return el("div.shell", head, output(text, lines));
}

function stepView(step) {
  if (step.kind === "gap") return el("li.step.gap.quiet", `${count(step.steps, "step")} left out; they are in the log`);
  const title = { user: "User", agent: "Agent", command: "Command", skill: "Loaded the skill" }[step.kind] ?? step.name;
  const head = [
    el("strong", title),
    step.kind === "skill" && el("code", step.name),
    step.failed ? badge("fail", step.exit ? `exit code ${step.exit}` : "failed") : step.exit && el("span.quiet", `exit code ${step.exit}`),
    step.ms && el("span.quiet", duration(step.ms)),
    step.markedBy && el("span.holds", `holds ${MARKED_BY[step.markedBy]}`),
  ];
  const selector = `li.step.is-${step.kind}`;
  if (step.kind === "skill") return el(selector, el("details", el("summary", el("span.head", head)), el("div.shell", output(step.text))));
  const isCall = step.kind === "command" || step.kind === "tool";
  return el(selector, el("div.head", head), isCall ? shell(step.input, step.text) : step.text && el("div.said", markedText(step.text)));
}

function transcriptView(item, trial) {
  const { steps = [], unreadable, ending, reason } = trial.transcript ?? {};
  const log = el("code", `${trial.dir}/run-log.jsonl`);
  const tabs = item.trials.map((each, index) => el("a.chip",
    { href: caseLink(item, index + 1), "aria-current": each === trial },
    icon(each.status), each.name, screenReaderText(`: ${each.status}`),
  ));
  return [
    tabs.length > 1 && el("nav.chips.trials", { "aria-label": "Trials" }, tabs),
    item.trialCount > tabs.length && el("p.quiet", `${count(item.trialCount - tabs.length, "more trial")} in results.json.`),
    reason && el("p", badge(trial.status), " ", withInlineCode(reason)),
    observedView(item, trial),
    steps.length && el("ol.steps", steps.map(stepView)),
    ending && el("p.note", el("strong", "It ended early: "), ending),
    !trial.transcript && el("p.note", "This transcript was left out. It is at ", log, `. ${run.rule}`),
    unreadable && el("p.note", "This transcript is missing: ", log, ` ${unreadable}.`),
    steps.length && el("p.quiet", joinParts(duration(trial.ms), count(trial.tokens ?? 0, "token")), " · the whole log is ", log),
  ];
}
