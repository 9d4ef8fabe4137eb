// The URL fragment holds the view and the filters, and nothing else decides them.

const filters = { q: "", status: "", with: "", blame: "" };

const parameters = (hash = location.hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

/** A link inside the page keeps the filters, so that the list stays as it is. */
function linkTo(fields) {
  const view = Object.entries(fields).filter(([name]) => !Object.hasOwn(filters, name));
  const given = [...view, ...Object.entries(filters)].filter(([, value]) => value);
  return `#${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

const skillLink = (skill) => linkTo({ skill: skill.path });
const caseLink = (item, trial) => linkTo({ skill: item.skill.path, case: item.id, agent: item.agent, trial });
/** For an outcome whose cases were left out of the page, so that no case of another status opens in its place. */
const outcomeLink = (skill, { agent, status }) => linkTo({ skill: skill.path, agent, outcome: status });

/** `missing` is set if the URL names a skill or case that is not in this page. */
function currentRoute() {
  const { skill: path, case: id, agent, outcome, trial } = parameters();
  const skill = skills.find((each) => each.path === path);
  const fits = (wanted, value) => !wanted || wanted === value;
  const item = skill?.cases.find((each) => fits(id, each.id) && fits(agent, each.agent) && fits(outcome, each.status));
  const missing = path && (!skill || (id && !item));
  return { skill, item, agent: item?.agent ?? agent, trial: Number(trial), missing };
}

/** Returns whether the filters changed. */
function readFilters() {
  const params = parameters();
  const changed = Object.keys(filters).filter((name) => filters[name] !== (params[name] ?? ""));
  for (const name of changed) filters[name] = params[name] ?? "";
  return changed.length > 0;
}

/** Changes the current entry of the browser's history, and adds none. */
function replaceEntry(state, hash) {
  try {
    history.replaceState({ ...history.state, ...state }, "", hash);
  } catch {
    // A sandboxed frame cannot change its URL. The filters still apply.
  }
}
