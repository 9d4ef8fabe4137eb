// Finds the skills and cases that pass the filters and hold the words of the search.

const STATUS_TERMS = {
  fail: /^(fail(s|ed|ing|ures?)?|broken)$/,
  error: /^(errors?|untested)$/,
  flaky: /^flaky$/,
  pass: /^pass(es|ed|ing)?$/,
  skip: /^skip(s|ped)?$/,
};

/** Removes the differences of case, accents and Unicode composition. */
const searchForm = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replaceAll("ς", "σ");

/** A term is a word, or a phrase in quotes. A status word alone asks for that status, and not for any text. */
function searchTerms() {
  const words = searchForm(filters.q).match(/"[^"]+"|\S+/g) ?? [];
  return words.map((word) => {
    const status = run.statuses.find((each) => STATUS_TERMS[each].test(word));
    return { word, status, text: status && words.length === 1 ? null : word.replace(/^"(.+)"$/, "$1") };
  });
}

const textTerms = () => compact(searchTerms().map((term) => term.text));
const whole = (text) => [text].flat().join("");

function caseTexts(item) {
  const { command, verdict, checks = [], diffs = [] } = item;
  return compact([
    [item.reason, item.id, SYMPTOM_WORDS[item.symptom], item.pending && "pending", item.host, item.sharedFile],
    [item.prompt, item.evidence, command?.text, whole(command?.output), item.edit, item.notes],
    [verdict?.reason, verdict?.quote, verdict?.criteria?.map((criterion) => criterion.text)],
    checks.map((check) => [check.title, check.detail]),
    diffs.map((diff) => [diff.type, diff.location, diff.expected, diff.actual]),
  ]);
}

function trialTexts(trial) {
  const { steps = [], reason, ending, observed = {} } = trial.transcript ?? {};
  const { runs = [], files = [], hosts = [], notes, edit } = observed;
  return compact([
    steps.map((step) => [step.input, whole(step.text)]),
    [reason, ending, notes, edit, [...runs, ...files].map((each) => each.path), hosts.map((each) => each.host)],
  ]);
}

const searchForms = new Map();

/** `holder` is a case or a trial. */
function holds(holder, text) {
  if (!searchForms.has(holder)) {
    loadTranscripts();
    searchForms.set(holder, searchForm((holder.trials ? caseTexts(holder) : trialTexts(holder)).join("\n")));
  }
  return searchForms.get(holder).includes(text);
}

function passesFilters(outcome) {
  const { status, with: agent, blame } = filters;
  const hasStatus = !status || status.split(",").includes(outcome.status);
  return hasStatus && (!agent || outcome.agent === agent) && (!blame || outcome.blame === blame);
}

/** What of a skill matches. Its `outcomes` also stand for the cases that were left out of the page. */
function matchSkill(skill, terms) {
  const title = terms.length ? searchForm(`${skill.name}\n${skill.path}`) : "";
  const wanted = terms.filter((term) => !title.includes(term.text ?? term.word));
  const matches = (each, hasText) => wanted.every(({ status, text }) => status === each.status || (text && hasText(text)));
  const found = skill.cases.filter((item) => passesFilters(item)
    && matches(item, (text) => [item, ...item.trials].some((holder) => holds(holder, text))));
  const isFound = (outcome) => found.some((item) => item.agent === outcome.agent && item.status === outcome.status)
    || matches(outcome, (text) => !skill.cases.length && searchForm(skill.reason ?? "").includes(text));
  return {
    skill,
    cases: found,
    outcomes: skill.outcomes.filter((outcome) => passesFilters(outcome) && isFound(outcome)).sort(worstFirst),
    texts: compact(wanted.map((term) => term.text)),
  };
}

/** Worst first, but the skills that are found by their name come before those found by a text. */
function findSkills() {
  const terms = searchTerms();
  const found = skills.map((skill) => matchSkill(skill, terms)).filter((match) => match.outcomes.length);
  return found.sort((a, b) => Boolean(a.texts.length) - Boolean(b.texts.length));
}

/** The number of the trial to open for these texts, unless the case's usual view shows them as well. */
function trialWith(item, texts) {
  const score = (trial) => 2 * texts.filter((text) => holds(item, text) || holds(trial, text)).length + Boolean(trial.telling);
  const [best] = item.trials.toSorted((a, b) => score(b) - score(a));
  return best && !best.telling ? item.trials.indexOf(best) + 1 : undefined;
}

/** A piece of the line in which a case holds the text. */
function excerpt(item, text) {
  const holder = [item, ...item.trials].find((each) => holds(each, text));
  const lines = holder ? (holder === item ? caseTexts(item) : trialTexts(holder)).flatMap((part) => part.split("\n")) : [];
  const line = lines.find((each) => searchForm(each).includes(text));
  const [span] = line ? matchSpans(line, [text]) : [];
  if (!span) return "";
  const [from, to] = [Math.max(0, span.start - 40), span.end + 80];
  return `${from ? "…" : ""}${line.slice(from, to).toWellFormed()}${to < line.length ? "…" : ""}`;
}

function listUnsearched() {
  const readable = loadTranscripts().filter((each) => !each.unreadable);
  const isCut = (step) => step.kind === "gap" || CUT.test(step.input) || CUT.test(whole(step.text));
  return new Intl.ListFormat("en").format(compact([
    absentCases && count(absentCases, "case"),
    run.trials > readable.length && count(run.trials - readable.length, "transcript"),
    readable.some((each) => each.steps?.some(isCut)) && "the middle of long texts",
  ]));
}

let unsearched;

/** What a search cannot see, or how it understood a status word. */
function searchRemark() {
  const [first] = searchTerms();
  if (!first) return "";
  if (!first.text) return `These have the status “${first.status}”. To find the word in a text, put it in quotes.`;
  unsearched ??= listUnsearched();
  return unsearched && `Not searched, because this page leaves them out: ${unsearched}. See the run folder.`;
}
