// Loads the run's embedded JSON. Transcripts and pictures are parsed on first use.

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
for (const group of Object.values(run.groups).flat()) group.skills = group.skills.map((index) => skills[index]);
for (const change of run.changes) change.skill = skills[change.skill];
for (const skill of skills) skill.cases.sort(worstFirst);
skills.sort(worstFirst);

const outcomes = skills.flatMap((skill) => skill.outcomes);
const agents = [...new Set([...run.agents, ...outcomes.map((outcome) => outcome.agent)])];
const caseCount = (chosen) => sum(chosen, (outcome) => outcome.cases);
const absentCases = caseCount(outcomes) - cases.length;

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
