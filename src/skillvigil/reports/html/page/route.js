// What is shown, and the filters, are in the address after `#`, so that a link or a reload restores them.

const filters = { q: "", status: "", with: "", blame: "" };

const parameters = () => new URLSearchParams(location.hash.slice(1));

function address(fields) {
  const given = Object.entries(fields).filter(([, value]) => value);
  return `#${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

const skillLink = (skill, agent) => address({ skill: skill.path, agent });
const caseLink = (item, trial) => address({ skill: item.skill.path, case: item.id, agent: item.agent, trial });

/** `missing` is set if the address names something that this page does not hold. */
function currentPlace() {
  const asked = parameters();
  const skill = skills.find((each) => each.path === asked.get("skill"));
  const agent = asked.get("agent");
  const item = skill?.cases.find(
    (each) => (!asked.has("case") || each.id === asked.get("case")) && (!agent || each.agent === agent),
  );
  const missing = asked.has("skill") && (!skill || (asked.has("case") && !item));
  return { skill, item, agent: item?.agent ?? agent, trial: Number(asked.get("trial")), missing };
}

/** Whether they changed. Links inside the page name no filter, and leave them as they are. */
function readFilters() {
  const asked = parameters();
  const names = Object.keys(filters);
  const changed = names.some((name) => asked.has(name)) && names.some((name) => filters[name] !== (asked.get(name) ?? ""));
  if (changed) for (const name of names) filters[name] = asked.get(name) ?? "";
  return changed;
}

function writeFilters() {
  const wanted = address({ ...Object.fromEntries(parameters()), ...filters });
  try {
    if (wanted !== (location.hash || "#")) history.replaceState(null, "", wanted);
  } catch {
    // A sandboxed frame may not change its address. The filters still apply.
  }
}
