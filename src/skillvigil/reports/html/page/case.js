// The view of one skill and its selected case.

const caseTitle = (item) => (agents.length > 1 ? `${item.id} with ${item.agent}` : item.id);
const labelled = (label, ...content) => compact(content).length && el("div", el("dt", label), el("dd", content));

function findingLine(item) {
  const text = joinParts(
    SYMPTOM_WORDS[item.symptom], !item.host && blameText(item.blame), item.tally,
    item.advisory && "advisory", item.probed && "by probe, with no model", item.scripts,
  );
  return text && el("p.quiet", text);
}

function causeRows({ host, sharedFile, pending, change }) {
  return [
    labelled("Changed", change?.map((line) => el("p", withInlineCode(line)))),
    labelled("Host", host && el("p", el("code", host), " gave no answer, a server error or a rate limit.")),
    labelled("Shared file", sharedFile && el("p", "It failed in ", el("code", sharedFile), ", outside the skill's folder.")),
    labelled("Pending", pending && "This may be a short outage. It gets an issue only if the next run fails too."),
  ];
}

/** The history text without the trend, which the charts show. */
const historyText = (item) => item.background?.replace(/(^|; )trend .*/, "");

/** The most relevant command and the evidence, which is highlighted in the output if it occurs there. */
function proof({ command, evidence }) {
  return [
    command && shell(command.text, command.output, command.exit === null ? "did not finish" : `exit code ${command.exit}`, 8),
    evidence && !Array.isArray(command?.output) && el("blockquote.said", el("mark.quote", collapsible(evidence, 6, 4))),
  ];
}

function checkList(item) {
  return [
    pagedList("ul.results", item.checks ?? [], 20, (check) => el("li",
      icon(check.status), el("div", el("strong", check.title), screenReaderText(`: ${check.status}.`), " ", withInlineCode(check.detail)),
    )),
    item.moreChecks && el("p.quiet", `and ${number(item.moreChecks)} more, in results.json`),
  ];
}

function verdictView(item) {
  const { status, reason, confidence, quote, criteria = [] } = item.verdict;
  return [
    el("p", badge(status), " ", reason !== item.reason && [withInlineCode(reason), " "], el("span.quiet", `confidence ${confidence}`)),
    quote !== item.evidence && quote && el("blockquote.said", collapsible(quote, 6, 4)),
    criteria.length && el("ul.results", criteria.map(({ text, met }) => el("li",
      icon(met ? "pass" : "fail"), el("div", screenReaderText(met ? "Met: " : "Not met: "), text),
    ))),
  ];
}

function caseView(item, chosenTrial) {
  loadTranscripts();
  const deciding = item.trials.find((each) => each.telling);
  const trial = item.trials[chosenTrial - 1] ?? deciding;
  const transcript = section("h4", "Transcript", trial && transcriptView(item, trial));
  const isQuoted = item.evidence && deciding?.transcript?.steps?.some((step) => step.markedBy);
  const mark = trial === deciding && transcript?.querySelector("mark.quote");
  const showMark = () => {
    focusOn(mark, { preventScroll: true });
    mark.scrollIntoView({ block: "center" });
  };
  const spent = item.trials.some((each) => each.tokens);
  const hasPrompt = transcript?.querySelector(".is-user");
  return el("article.case",
    el(`div.card.${item.status}`,
      el("h3", badge(item.status), " ", el("bdi", caseTitle(item))),
      findingLine(item),
      el("dl",
        labelled("Why", item.reason && el("p.reason", withInlineCode(item.reason))),
        causeRows(item),
        labelled("Prompt", !hasPrompt && item.prompt && el("div.said", collapsible(item.prompt, 6, 2))),
        labelled("Proof", !item.restsOnDiffs && (isQuoted
          ? el("div.quoted", el("blockquote.said", collapsible(item.evidence, 6, 4)), mark && button(".plain", "Show in the transcript", showMark))
          : proof(item))),
        labelled("Edit", editView(item.edit)),
        labelled("Checks", checkList(item)),
        labelled("Judge", item.verdict && verdictView(item)),
        labelled("Diffs", diffTable(item, 10)),
        labelled("Notes", noteList(item.notes)),
        labelled("History", historyText(item)),
        labelled("Run it again", item.rerun && copyable(item.rerun)),
      ),
    ),
    transcript,
    el("div.charts",
      section("h4", "History", item.history && historyChart(item.history)),
      section("h4", "Tokens", spent && tokenChart(item.trials, (each) => each.name)),
    ),
  );
}

/** Links to cases, each labelled with its `field`. */
function caseLinks(title, items, field, current) {
  const nav = el("nav.chips", { "aria-label": title }, el("span.quiet", title));
  const index = items.findIndex((each) => each[field] === current?.[field]);
  nav.append(paged(nav, items, Math.max(12, index + 2), (each) => el("a.chip",
    { href: caseLink(each), "aria-current": each[field] === current?.[field] },
    icon(each.status), each[field], screenReaderText(`: ${each.status}`),
  )));
  return nav;
}

function skillView({ skill, item, trial }) {
  const total = caseCount(skill.outcomes);
  const tally = tallyText("case", (status) => caseCount(skill.outcomes.filter((outcome) => outcome.status === status)));
  const absent = total - skill.cases.length;
  const byCase = Map.groupBy(skill.cases, (each) => each.id);
  const ofEachCase = [...byCase.values()].map(([worst]) => worst);
  const ofThisCase = (byCase.get(item?.id) ?? []).toSorted((a, b) => agents.indexOf(a.agent) - agents.indexOf(b.agent));
  const article = item && caseView(item, trial);
  return [
    el("div.title",
      el("h2", el("bdi", skill.name)),
      el("span.quiet", joinParts(skill.path !== skill.name && skill.path, tally, skill.scripts, skill.ms && duration(skill.ms))),
      el("a.aside.back", { href: linkTo({}) }, "← Overview"),
    ),
    ofEachCase.length > (item ? 1 : 0) && caseLinks("Cases", ofEachCase, "id", item),
    ofThisCase.length > 1 && caseLinks("Agents", ofThisCase, "agent", item),
    !item && el("p", "The skill as a whole: ", badge(skill.status), " ", withInlineCode(skill.reason)),
    absent && el("p.note", `Left out: ${count(absent, "case")} of this skill. See results.json in the run folder. ${run.rule}`),
    article && [matchBar(markMatches(article, matchSkill(skill, searchTerms()).texts)), article],
    section("h3", "Does it help", skill.gain && [el("p", skill.gain.text), gainChart(skill.gain)]),
    section("h3", "Triggering", skill.triggering && el("p", skill.triggering)),
  ];
}
