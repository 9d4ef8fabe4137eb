// One row of the table of skills by agent.

const agentsShown = () => agents.filter((agent) => !filters.with || agent === filters.with);

/** Opens a case that has the outcome's agent and status, so that a cell never leads to another colour. */
function outcomeHref({ skill, cases: found, texts }, outcome) {
  const fits = (item) => item.agent === outcome.agent && item.status === outcome.status;
  const item = found.find(fits) ?? skill.cases.find(fits);
  return item ? caseLink(item, trialWith(item, texts)) : outcomeLink(skill, outcome);
}

/** A cell shows its worst case that matches. If none does, it shows its worst case, more faintly. */
function gridCell(match, agent) {
  const { skill } = match;
  const own = skill.outcomes.filter((outcome) => outcome.agent === agent).sort(worstFirst);
  if (!own.length) return el("td", screenReaderText("not run"));
  const matching = match.outcomes.find((outcome) => outcome.agent === agent);
  const shown = matching ?? own[0];
  const { status } = shown;
  const total = caseCount(own);
  const share = total > 1 ? ` ${caseCount(own.filter((outcome) => outcome.status === status))}/${total}` : "";
  const label = `${status}${share}: ${skill.name} with ${agent}`;
  return el("td", el(`a.badge.${status}${matching ? "" : ".unmatched"}`,
    { href: outcomeHref(match, shown), tabindex: -1, "data-agent": agent, "aria-label": label, title: label },
    icon(status), el("span.word", status, el("small", share)),
  ));
}

/** Why the row has the status that it shows, and where it holds the words of a search. */
function rowRemarks({ skill, cases: [item], outcomes: [{ status }], texts }) {
  const isWorst = status === skill.status;
  const reason = item && item !== skill.cases[0] ? status !== "pass" && item.reason : isWorst && skill.reason;
  const why = joinParts(
    isWorst && [skill.pending && "pending", skill.advisory && "advisory", status === "pass" && skill.scripts],
    reason && reason.replaceAll("`", ""),
    isWorst && skill.untestedSince && `untested since ${timeText(skill.untestedSince)}`,
  );
  const unshown = texts.find((text) => !searchForm(why).includes(text));
  const found = item && unshown && excerpt(item, unshown);
  return [why && el("div", why), found && el("div.excerpt", found)];
}

function gridRow(match) {
  const { skill } = match;
  const name = el("a", { href: outcomeHref(match, match.outcomes[0]), tabindex: -1 }, skill.name);
  const remarks = el("td.why.quiet", rowRemarks(match));
  for (const part of [name, remarks]) markMatches(part, textTerms());
  return el("tr",
    el("th", { scope: "row" }, el("div.name", name, trendView(skill))),
    agentsShown().map((agent) => gridCell(match, agent)),
    remarks,
  );
}
