// The table of skills by agent. It is a single tab stop; arrow keys move inside it.

const ROWS_AT_ONCE = 100;
const grid = byId("grid");
const gridBody = el("tbody");
let skillsFound = [];
let rowRange = { from: 0, to: 0 }; // only this part of `skillsFound` has rows, since thousands would be slow

const rowsToAdd = () => Math.max(ROWS_AT_ONCE, gridBody.rows.length);
const earlierRows = button(".more", "", () => {
  const { from, to } = rowRange;
  showRows(from - rowsToAdd(), to);
  rowAt(from - 1).querySelector("a").focus();
});
const laterRows = button(".more", "", () => {
  const { from, to } = rowRange;
  showRows(from, to + rowsToAdd());
  rowAt(to).querySelector("a").focus();
});

function showRows(start, end) {
  const [from, to] = [Math.max(0, start), Math.min(skillsFound.length, end)];
  const rows = (first, last) => skillsFound.slice(first, last).map(gridRow);
  if (gridBody.rows.length && from <= rowRange.from && to >= rowRange.to) {
    gridBody.prepend(...rows(from, rowRange.from));
    gridBody.append(...rows(rowRange.to, to));
  } else gridBody.replaceChildren(...rows(from, to));
  rowRange = { from, to };
  setMoreLabel(earlierRows, from, "Show earlier skills");
  setMoreLabel(laterRows, skillsFound.length - to);
}

/** The row of `skillsFound[index]`, which is made if it is not there. */
function rowAt(index) {
  const { from, to } = rowRange;
  if (index < from - ROWS_AT_ONCE || index >= to + ROWS_AT_ONCE) showRows(index - ROWS_AT_ONCE / 2, index + ROWS_AT_ONCE / 2);
  else if (index < from) showRows(from - ROWS_AT_ONCE, to);
  else if (index >= to) showRows(from, to + ROWS_AT_ONCE);
  return gridBody.rows[index - rowRange.from];
}

/** Lists what the filters find, from the top. */
function showGrid() {
  skillsFound = findSkills();
  const heading = (title) => el("th", { scope: "col" }, el("span", title));
  grid.dataset.columns = ["none", "one", "few", "few"][agentsShown().length] ?? "many";
  grid.style.setProperty("--agents", agentsShown().length);
  gridBody.replaceChildren();
  showRows(0, ROWS_AT_ONCE);
  grid.replaceChildren(
    earlierRows,
    el("table",
      el("caption.unseen", "Skills by agent, failures first"),
      el("thead", el("tr", ["Skill", ...agentsShown()].map(heading), el("th.unseen", { scope: "col" }, "Remarks"))),
      gridBody,
    ),
    laterRows,
  );
  if (!skillsFound.length) grid.append(el("p.empty.quiet", "No skill matches."));
  grid.scrollTop = 0;
  showFilters();
}

/** With `reveal`, the row is also made and scrolled to. */
function markCurrentRow(reveal) {
  const { skill, agent } = currentRoute();
  const index = skillsFound.findIndex((match) => match.skill === skill);
  for (const marked of grid.querySelectorAll("[aria-current]")) marked.removeAttribute("aria-current");
  const row = reveal && index >= 0 ? rowAt(index) : gridBody.rows[index - rowRange.from];
  row?.setAttribute("aria-current", true);
  const cell = row && [...row.querySelectorAll("td a")].find((link) => link.dataset.agent === agent);
  cell?.setAttribute("aria-current", true);
  const [box, frame] = [row, grid].map((node) => reveal && node?.getBoundingClientRect());
  if (box && (box.top < frame.top || box.bottom > frame.bottom)) grid.scrollTop += box.top - frame.top - frame.height / 3;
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
  const column = cell.cellIndex;
  const target = rowAt(Math.max(0, Math.min(skillsFound.length - 1, rowRange.from + row.sectionRowIndex + down)));
  markCurrentRow(false);
  (target.cells[column].querySelector("a") ?? target.querySelector("a")).focus();
}

function setUpGrid() {
  grid.addEventListener("keydown", moveInGrid);
  grid.addEventListener("focusin", (event) => event.target.matches("a") && setTabStop(event.target));
  const hasShares = outcomes.length > skills.length * agents.length || outcomes.some((outcome) => outcome.cases > 1);
  const width = hasShares ? 7.2 : 5.4;
  byId("panes").style.setProperty("--wide-cell", `${width}rem`);
  byId("panes").style.setProperty("--cells", `${agents.length * (agents.length > 3 ? 2 : width)}rem`);
}
