// The overview: what is broken, why, the evidence, and the command that reproduces it.

const skillName = (skill) => el("a", { href: skillLink(skill) }, el("bdi", skill.name));

function failureCard([item, ...alike]) {
  const failed = (item.checks ?? []).filter((check) => check.status !== "pass");
  const unmet = [
    ...failed.filter((check) => !item.reason?.includes(check.detail)).map((check) => `${check.title}: ${check.detail}`),
    ...(item.verdict?.criteria ?? []).filter((criterion) => !criterion.met).map((criterion) => criterion.text),
  ];
  return el(`article.card.${item.status}`,
    el("div.title",
      el("h3", badge(item.status), " ", el("a", { href: caseLink(item) }, el("bdi", item.skill.name), " / ", el("bdi", caseTitle(item)))),
      item.trials.length && el("a.aside", { href: caseLink(item) }, "Transcript", screenReaderText(` of ${item.skill.name}`)),
    ),
    findingLine(item),
    el("dl",
      labelled("Why", el("p.reason", withInlineCode(item.reason))),
      causeRows(item),
      labelled("Not met", pagedList("ul.results", unmet, 3, (text) => el("li", icon("fail"), el("div", withInlineCode(text))))),
      labelled("Prompt", item.trials.length && item.prompt && el("div.said", collapsible(item.prompt, 3, 1))),
      labelled("Proof", diffTable(item, 2), !item.restsOnDiffs && proof(item)),
      labelled("Edit", editView(item.edit)),
      labelled("Notes", noteList(item.notes)),
      labelled("History", historyText(item)),
      labelled("Same failure", pagedList("div.chips", alike, 6, (each) => el("a.chip", { href: caseLink(each) }, caseTitle(each)))),
      labelled("Run it again", item.rerun && copyable(item.rerun)),
    ),
  );
}

/** A skill's cases with the same failure share a card. Every skill's first card comes before any second card. */
function failures(title, status) {
  const cards = skills.flatMap((skill) => {
    const chosen = skill.cases.filter((item) => item.status === status);
    const groups = Map.groupBy(chosen, (item) => JSON.stringify([item.blame, item.reason, item.evidence, item.edit, item.host, item.pending, historyText(item)]));
    return [...groups.values()].map((alike, turn) => ({ alike, turn }));
  });
  cards.sort((a, b) => a.turn - b.turn);
  return section("h2", title, pagedList("div.cards", cards, 8, ({ alike }) => failureCard(alike)));
}

/** A link to the skill's first case in the group. It names the cases if the skill has others. */
function groupMember(skill, status, { reason, blame }) {
  const own = skill.cases.filter((item) => item.status === status && item.reason === reason && item.blame === blame);
  const titles = own.length > 2 ? count(own.length, "case") : own.map(caseTitle).join(", ");
  const isPart = own.length && own.length < skill.cases.length;
  return el("a.chip", { href: own.length ? caseLink(own[0]) : outcomeLink(skill, { status }) },
    el("span", el("bdi", skill.name), isPart && el("span.quiet", ` (${titles})`)),
  );
}

/** Groups cases by reason, so that one expired key is reported once. */
function groupedSection(title, status) {
  const groups = run.groups[status];
  const rest = caseCount(outcomes.filter((outcome) => outcome.status === status)) - caseCount(groups);
  const card = (group) => {
    const { blame, reason, untestedSince, cases: many } = group;
    const since = untestedSince && `${many > 1 ? "the first " : ""}untested since ${timeText(untestedSince)}`;
    return el(`li.card.${status}`,
      el("p.reason", icon(status), " ", withInlineCode(reason)),
      el("p.quiet", joinParts(count(many, "case"), blameText(blame), since)),
      pagedList("div.chips", group.skills, 12, (skill) => groupMember(skill, status, group)),
    );
  };
  return section("h2", title,
    pagedList("ul.cards", groups, 5, card),
    rest && el("p.quiet", `and ${count(rest, "case")} for other reasons; filter the skills by “${status}” to see them`),
  );
}

function measureSection(title, field, content) {
  const chosen = skills.filter((skill) => skill[field]);
  return section("h2", title, pagedList("ul.cards", chosen, 5, (skill) => el("li.card", el("h3", skillName(skill)), content(skill[field]))));
}

function tokenCost() {
  const costly = skills.filter((skill) => skill.tokens).sort((a, b) => b.tokens - a.tokens);
  const shown = costly.slice(0, 10);
  return section("h2", "Token cost", costly.length && el("div.card",
    el("p",
      el("strong", joinParts(count(run.inputTokens + run.outputTokens, "token"), run.cost)),
      el("span.quiet", " · ", joinParts(`${number(run.inputTokens)} in`, run.cachedTokens && `${number(run.cachedTokens)} of them cached`, `${number(run.outputTokens)} out`, costly.length > shown.length && `the ${shown.length} costliest of ${number(costly.length)} skills`)),
    ),
    tokenChart(shown, skillName),
  ));
}

function leftOutNote() {
  const absentLogs = run.trials - run.transcripts;
  const parts = compact([
    absentCases && `${count(absentCases, "case")}, in results.json`,
    absentLogs && `${count(absentLogs, "transcript")}, under trials/`,
  ]);
  return parts.length && el("p.note", `Left out of this page, and kept in the run folder: ${parts.join("; ")}. ${run.rule}`);
}

function allClear() {
  const statuses = new Set(skills.map((skill) => skill.status));
  if (["fail", "error", "flaky"].some((status) => statuses.has(status))) return null;
  const passed = caseCount(outcomes.filter((outcome) => outcome.status === "pass"));
  return passed
    ? el("div.card.pass", el("h2", icon("pass"), " Nothing failed"), el("p.quiet", `${count(passed, "case")} passed. Open a skill to read what its agent did.`))
    : el("div.card.skip", el("h2", icon("skip"), " Nothing was tested"));
}

/** A narrow screen has the table of skills at the end, so this names the broken ones first. */
function brokenSkills() {
  const broken = skills.filter((skill) => ["fail", "error", "flaky"].includes(skill.status));
  const nav = el("nav.chips.narrow-only", { "aria-label": "Skills that need attention" });
  nav.append(paged(nav, broken, 8, (skill) => el("a.chip", { href: skillLink(skill) },
    icon(skill.status), el("bdi", skill.name), screenReaderText(`: ${STATUS_WORDS[skill.status]}`),
  )));
  return broken.length && nav;
}

function overview() {
  return [
    brokenSkills(),
    run.notes.length && el("div", pagedList("div.cards", run.notes, 3, (note) => el("p.note", withInlineCode(note)))),
    allClear(),
    failures("Failed", "fail"),
    section("h2", "Changed scripts", pagedList("ul.cards", run.changes, 5, ({ skill, text }) => el("li.card.flaky", skillName(skill), `: ${text}`))),
    groupedSection("Could not be tested", "error"),
    failures("Flaky", "flaky"),
    measureSection("Does it help", "gain", (gain) => [el("p", gain.text), gainChart(gain)]),
    measureSection("Triggering", "triggering", (text) => el("p", text)),
    groupedSection("Skipped", "skip"),
    tokenCost(),
    leftOutNote(),
    el("p.quiet.narrow-only", run.circumstances),
  ];
}
