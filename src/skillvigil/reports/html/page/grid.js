// The table of skills by agent, and its filters. It is a single tab stop; arrow keys move inside it.

const ROWS_AT_ONCE = 100;
const grid = byId("grid");
const rowsShown = new Map();
let skillsFound = [];

const agentsShown = () => agents.filter((agent) => !filters.with || agent === filters.with);

function gridCell(skill, agent, chosen) {
  const own = skill.outcomes.filter((outcome) => outcome.agent === agent).sort(worstFirst);
  if (!own.length) return el("td", screenReaderText("not run"));
  const [{ status }] = own;
  const total = caseCount(own);
  const share = total > 1 ? ` ${caseCount(own.filter((outcome) => outcome.status === status))}/${total}` : "";
  const label = `${status}${share}: ${skill.name} with ${agent}`;
  const item = chosen.find((each) => each.agent === agent);
  return el("td", el(`a.badge.${status}`,
    { href: item ? caseLink(item) : skillLink(skill, agent), tabindex: -1, "data-agent": agent, "aria-label": label, title: label },
    icon(status), el("span.word", status, el("small", share)),
  ));
}

function gridRow({ skill, chosen }) {
  const why = joinParts(skill.advisory && "advisory", skill.status === "pass" && skill.scripts, skill.reason?.replaceAll("`", ""));
  const row = el("tr",
    el("th", { scope: "row" },
      el("div.name", el("a", { href: chosen[0] ? caseLink(chosen[0]) : skillLink(skill), tabindex: -1 }, skill.name), trendView(skill)),
      why && el("div.why.quiet", { title: why }, why),
    ),
    agentsShown().map((agent) => gridCell(skill, agent, chosen)),
  );
  rowsShown.set(skill, row);
  return row;
}

function showGrid() {
  skillsFound = skills.map((skill) => ({ skill, chosen: matchingCases(skill, filters) })).filter(({ chosen }) => chosen);
  rowsShown.clear();
  const columns = ["Skill", ...agentsShown()];
  const body = el("tbody");
  grid.dataset.columns = ["none", "one", "few", "few"][agentsShown().length] ?? "many";
  grid.replaceChildren(
    el("table",
      el("caption.unseen", "Skills by agent, failures first"),
      el("thead", el("tr", columns.map((title) => el("th", { scope: "col" }, el("span", title))))),
      body,
    ),
    paged(body, skillsFound, ROWS_AT_ONCE, gridRow),
  );
  if (!skillsFound.length) grid.append(el("p.empty.quiet", "No skill matches."));
  showFilters();
  markCurrentRow();
}

function showFilters() {
  const filtered = Object.values(filters).some(Boolean);
  byId("found").textContent = (filtered ? `${number(skillsFound.length)} of ` : "") + count(skills.length, "skill");
  byId("clear").hidden = !filtered;
  for (const [id, name] of [["search", "q"], ["agent", "with"], ["blame", "blame"]]) {
    if (byId(id).value !== filters[name]) byId(id).value = filters[name];
  }
  for (const chip of byId("statuses").children) {
    chip.setAttribute("aria-pressed", filters.status.split(",").includes(chip.value));
  }
}

function markCurrentRow() {
  const { skill, agent } = currentRoute();
  for (const marked of grid.querySelectorAll("[aria-current]")) marked.removeAttribute("aria-current");
  const row = rowsShown.get(skill);
  row?.setAttribute("aria-current", true);
  const cell = row && [...row.querySelectorAll("td a")].find((link) => link.dataset.agent === agent);
  cell?.setAttribute("aria-current", true);
  const [box, frame] = [row, grid].map((node) => node?.getBoundingClientRect());
  if (box && (box.top < frame.top || box.bottom > frame.bottom)) grid.scrollTop += box.top - frame.top - frame.height / 2;
  if (!(row ?? grid).contains(tabStop())) setTabStop((row ?? grid).querySelector("a"));
}

const tabStop = () => grid.querySelector("a[tabindex='0']");

function setTabStop(link) {
  tabStop()?.setAttribute("tabindex", -1);
  link?.setAttribute("tabindex", 0);
}

function moveInGrid(event) {
  const cell = event.target.closest("tbody th, tbody td");
  if (!cell || event.altKey || event.ctrlKey || event.metaKey) return;
  const row = cell.parentElement;
  const links = [...row.querySelectorAll("a")];
  const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
  if (!sideways && !down) return;
  event.preventDefault();
  if (sideways) return links[links.indexOf(event.target) + sideways]?.focus();
  const { rows } = row.parentElement;
  if (down > 0 && row === rows[rows.length - 1]) grid.querySelector(".more").showUpTo(rows.length + ROWS_AT_ONCE);
  const target = rows[Math.max(0, Math.min(rows.length - 1, row.sectionRowIndex + down))];
  (target.cells[cell.cellIndex].querySelector("a") ?? target.querySelector("a")).focus();
}

function setFilters(changes) {
  Object.assign(filters, changes);
  writeFilters();
  showGrid();
}

function toggleStatus(status) {
  const chosen = new Set(compact(filters.status.split(",")));
  if (!chosen.delete(status)) chosen.add(status);
  setFilters({ status: [...chosen].join(",") });
}

function setUpGrid() {
  for (const status of run.statuses) {
    const chip = button(".chip", [icon(status), status], () => toggleStatus(status), { value: status });
    if (outcomes.some((outcome) => outcome.status === status)) byId("statuses").append(chip);
  }
  const blames = compact([...new Set(outcomes.map((outcome) => outcome.blame))]);
  for (const [id, name, values] of [["agent", "with", agents], ["blame", "blame", blames]]) {
    byId(id).append(...values.map((value) => el("option", { value }, value)));
    byId(id).hidden = values.length < (id === "agent" ? 2 : 1);
    byId(id).addEventListener("change", (event) => setFilters({ [name]: event.target.value }));
  }
  byId("search").addEventListener("input", (event) => setFilters({ q: event.target.value }));
  byId("search").addEventListener("keydown", (event) => {
    const leaves = ["ArrowDown", "Enter"].includes(event.key) || (event.key === "Escape" && !event.target.value);
    if (event.isComposing || !leaves) return;
    event.preventDefault();
    grid.querySelector("a")?.focus();
  });
  byId("clear").addEventListener("click", () => {
    setFilters({ q: "", status: "", with: "", blame: "" });
    byId("search").focus();
  });
  grid.addEventListener("keydown", moveInGrid);
  grid.addEventListener("focusin", (event) => event.target.matches("a") && setTabStop(event.target));
  byId("panes").style.setProperty("--cells", `${agents.length * (agents.length > 3 ? 2 : 6.2)}rem`);
}
