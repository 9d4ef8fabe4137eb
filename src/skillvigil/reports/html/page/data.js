// Loads and searches the run's embedded JSON. Transcripts and pictures are parsed on first use.

const read = (name) => JSON.parse(byId(`${name}-data`).textContent);
const [run] = read("run");
const skills = read("skills");
const cases = read("cases");
const rank = (item) => run.statuses.indexOf(item.status);
const worstFirst = (a, b) => rank(a) - rank(b) || (a.blame !== "skill") - (b.blame !== "skill");

for (const skill of skills) {
  skill.outcomes = (skill.outcomes ?? []).map(([agent, status, blame, cases]) => ({ agent, status, blame, cases }));
  skill.cases = [];
}
for (const item of cases) {
  item.skill = skills[item.skill];
  item.trials ??= [];
  item.skill.cases.push(item);
}
for (const skill of skills) skill.cases.sort(worstFirst);
skills.sort(worstFirst);

const outcomes = skills.flatMap((skill) => skill.outcomes);
const agents = [...new Set([...run.agents, ...outcomes.map((outcome) => outcome.agent)])];
const caseCount = (chosen) => sum(chosen, (outcome) => outcome.cases);

let transcripts;

function loadTranscripts() {
  if (!transcripts) {
    transcripts = read("transcripts");
    for (const each of transcripts) cases[each.case].trials[each.trial].transcript = each;
  }
  return transcripts;
}

let pictures;

function loadPictures() {
  if (pictures) return;
  pictures = read("pictures");
  for (const each of pictures) {
    const file = cases[each.case].trials[each.trial].transcript.observed.files[each.file];
    if (file) file.uri = each.uri;
  }
}

const texts = new Map();

/** All the searchable text of a case. */
function searchText(item) {
  if (!texts.has(item)) {
    loadTranscripts();
    const { command, verdict, checks = [], diffs = [] } = item;
    const steps = item.trials.flatMap((trial) => trial.transcript?.steps ?? []);
    const parts = [
      [item.id, item.symptom, item.reason, item.prompt, item.evidence, command?.text, [command?.output].flat().join("")],
      [verdict?.reason, verdict?.criteria?.map((criterion) => criterion.text)],
      [item.edit, item.notes, item.trials.map((trial) => trial.transcript?.observed?.files?.map((file) => file.path))],
      checks.map((check) => [check.id, check.detail]),
      diffs.map((diff) => [diff.type, diff.location, diff.expected, diff.actual]),
      steps.map((step) => [step.input, [step.text].flat().join("")]),
    ];
    texts.set(item, compact(parts).join("\n").toLowerCase());
  }
  return texts.get(item);
}

function passesFilters(outcome, { status, with: agent, blame }) {
  const hasStatus = !status || status.split(",").includes(outcome.status);
  return hasStatus && (!agent || outcome.agent === agent) && (!blame || outcome.blame === blame);
}

/** The cases of a skill that pass the filters, or null if the skill does not. */
function matchingCases(skill, filters) {
  if (!skill.outcomes.some((outcome) => passesFilters(outcome, filters))) return null;
  const chosen = skill.cases.filter((item) => passesFilters(item, filters));
  const title = `${skill.name}\n${skill.path}`.toLowerCase();
  const words = filters.q.toLowerCase().split(/\s+/).filter((word) => !title.includes(word));
  if (!words.length) return chosen;
  const hasAllWords = (text) => words.every((word) => text.includes(word));
  const found = chosen.filter((item) => hasAllWords(searchText(item)));
  return found.length || (!skill.cases.length && hasAllWords(skill.reason?.toLowerCase() ?? "")) ? found : null;
}
