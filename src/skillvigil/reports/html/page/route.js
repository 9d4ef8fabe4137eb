// Keeps the current view and the filters in the URL fragment, so that a link or a reload restores them.

const filters = { q: "", status: "", with: "", blame: "" };

const parameters = () => new URLSearchParams(location.hash.slice(1));

function toHash(fields) {
  const given = Object.entries(fields).filter(([, value]) => value);
  return `#${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

const skillLink = (skill, agent) => toHash({ skill: skill.path, agent });
const caseLink = (item, trial) => toHash({ skill: item.skill.path, case: item.id, agent: item.agent, trial });

/** `missing` is set if the URL names a skill or case that is not in this page. */
function currentRoute() {
  const params = parameters();
  const skill = skills.find((each) => each.path === params.get("skill"));
  const agent = params.get("agent");
  const isWanted = (each) => (!params.has("case") || each.id === params.get("case")) && (!agent || each.agent === agent);
  const item = skill?.cases.find(isWanted);
  const missing = params.has("skill") && (!skill || (params.has("case") && !item));
  return { skill, item, agent: item?.agent ?? agent, trial: Number(params.get("trial")), missing };
}

/** Returns whether the filters changed. A URL without filters, such as an internal link, keeps them. */
function readFilters() {
  const params = parameters();
  const names = Object.keys(filters);
  const changed = names.some((name) => params.has(name)) && names.some((name) => filters[name] !== (params.get(name) ?? ""));
  if (changed) for (const name of names) filters[name] = params.get(name) ?? "";
  return changed;
}

function writeFilters() {
  const wanted = toHash({ ...Object.fromEntries(parameters()), ...filters });
  try {
    if (wanted !== (location.hash || "#")) history.replaceState(null, "", wanted);
  } catch {
    // A sandboxed frame cannot change its URL. The filters still apply.
  }
}
