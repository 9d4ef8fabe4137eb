// Words for the names that results.json uses.

const STATUS_WORDS = { fail: "failed", error: "could not be tested", flaky: "flaky", pass: "passed", skip: "skipped" };
const SYMPTOM_WORDS = {
  "auth-failure": "authentication failed",
  "network-error": "network error",
  "cli-missing": "a dependency is missing",
  "wrong-output": "wrong output",
  "partial-success": "only partly done",
  timeout: "timed out",
};
const BLAME_WORDS = {
  skill: "the skill",
  case: "the test case",
  agent: "the agent",
  judge: "the judge",
  environment: "the environment",
};

const blameText = (blame) => blame && `caused by ${BLAME_WORDS[blame]}`;
const timeText = (time) => time && `${time.slice(0, 16).replace("T", " ")} UTC`;

/** Such as "3 runs: 2 passed, 1 skipped". A status stands alone, so that a skip never reads as a failure. */
function tallyText(noun, countOf) {
  const counts = Object.keys(STATUS_WORDS).map((status) => [STATUS_WORDS[status], countOf(status)]).filter(([, many]) => many);
  const total = count(sum(counts, ([, many]) => many), noun);
  if (counts.length === 1) return `${total} ${counts[0][0]}`;
  return `${total}: ${counts.map(([word, many]) => `${number(many)} ${word}`).join(", ")}`;
}
