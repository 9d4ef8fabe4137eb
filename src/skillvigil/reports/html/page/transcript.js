// Shows one trial's transcript.

const STEP_TITLES = { user: "User", agent: "Agent", command: "Command", tool: "Tool", skill: "Loaded the skill" };
const MARKED_BY = { judge: "the judge's quote", evidence: "the evidence" };

const output = (text, lines) => el("pre.output", text?.length ? markedText(text, lines) : el("span.quiet", "no output"));

function shell(input = "", text, ending, lines = 20) {
  const head = el("div.input", el("pre", markedText(input, lines / 2)), ending && el("span.quiet", ending));
  return el("div.shell", head, output(text, lines));
}

function stepView(step) {
  if (step.kind === "gap") return el("li.step.gap.quiet", `${count(step.steps, "step")} left out; they are in the log`);
  const isLoad = step.kind === "tool" && step.name === "load_skill";
  const title = isLoad ? "Tried to load a skill" : STEP_TITLES[step.kind] ?? step.name;
  const head = [
    el("strong", title),
    ["skill", "tool"].includes(step.kind) && !isLoad && el("code", step.name),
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
    steps.length && el("p.quiet", joinParts(duration(trial.ms), count(trial.tokens ?? 0, "token"), trial.cost), " · the whole log is ", log),
  ];
}
