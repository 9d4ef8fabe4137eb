// Starts the page, and handles URL changes, the keyboard, the theme and printing.

const MAX_PRINTED_ROWS = 1000;
const root = document.documentElement;
const view = byId("view");
const baseTitle = document.title;
const narrow = matchMedia("(max-width: 900px)");
let shownRoute = {};

/** `nodes` are those of an earlier visit, with their folds and lists as they were left. */
function showView(nodes) {
  const route = (shownRoute = currentRoute());
  view.replaceChildren(...(nodes ?? compact([
    route.missing && el("p.note", "The link names a skill or case that this page does not hold."),
    route.skill ? skillView(route) : overview(),
  ])));
  root.classList.toggle("on-skill", Boolean(route.skill));
  document.title = joinParts(route.skill?.name, route.item?.id, baseTitle);
}

function focusView(top = 0) {
  focusOn(view.querySelector("h2") ?? view, { preventScroll: true });
  scrollTo(0, top);
}

function onHashChange() {
  const before = shownRoute;
  const trialsAt = view.querySelector(".trials")?.getBoundingClientRect().top;
  const known = changePlace({ nodes: [...view.childNodes], rows: rowRange, gridTop: grid.scrollTop });
  if (readFilters()) showGrid();
  showView(known.nodes);
  if (known.nodes) return returnTo(known);
  markCurrentRow(true);
  const tab = before.item === shownRoute.item && view.querySelector(".trials [aria-current]");
  if (!tab || known.top !== undefined) return focusView(known.top);
  // Another trial of the same case: keep the scroll position.
  scrollBy(0, tab.parentElement.getBoundingClientRect().top - trialsAt);
  tab.focus({ preventScroll: true });
}

function returnTo({ rows, gridTop, top, focus }) {
  showRows(rows.from, rows.to);
  markCurrentRow(false);
  grid.scrollTop = gridTop;
  focusView(top);
  if (focus?.isConnected) focus.focus({ preventScroll: true });
}

function setFilters(changes) {
  const searched = filters.q;
  Object.assign(filters, changes);
  replaceEntry({}, linkTo(parameters()));
  showGrid();
  markCurrentRow(false);
  if (shownRoute.skill && filters.q !== searched) showView();
  else for (const link of view.querySelectorAll("a")) link.setAttribute("href", linkTo(parameters(link.hash)));
}

/** A link to the current view would fire no hashchange, but should still move the focus. */
function onClick(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.target.closest("a")?.hash !== location.hash) return;
  event.preventDefault();
  focusView();
}

/** A narrow screen shows the grid only with the overview, so go back to the overview first. */
function focusInGrid(target) {
  if (narrow.matches && shownRoute.skill) {
    addEventListener("hashchange", () => target()?.focus(), { once: true });
    location.hash = linkTo({});
  } else target()?.focus();
}

function onKeyDown(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    focusInGrid(() => byId("search"));
  } else if (event.key === "Escape") {
    const stop = tabStop();
    focusInGrid(() => stop);
  }
}

/** Reorders the elements, because focus follows DOM order. On a narrow screen the findings come first. */
function arrange() {
  if (narrow.matches) view.after(byId("skills"));
  else view.before(byId("skills"));
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const label = () => (byId("theme").textContent = isDark() ? "Light theme" : "Dark theme");
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // storage can be forbidden; the choice then lasts until a reload
    }
  };
  root.dataset.theme = stored((storage) => storage.getItem("skillvigil-theme")) ?? "";
  byId("theme").addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    stored((storage) => storage.setItem("skillvigil-theme", root.dataset.theme));
    label();
  });
  system.addEventListener("change", label);
  label();
}

/** Paper gets the view as it is on the screen, and the table from its first row. */
function prepareToPrint() {
  const [{ from, to }, gridTop] = [rowRange, grid.scrollTop];
  if (shownRoute.skill) return;
  showRows(0, MAX_PRINTED_ROWS);
  addEventListener("afterprint", () => {
    showRows(from, to);
    markCurrentRow(false);
    grid.scrollTop = gridTop;
  }, { once: true });
}

function showHeader() {
  byId("circumstances").append(timeText(run.started), el("span.wide-only", run.started && " · ", run.circumstances));
  for (const status of run.statuses) {
    const many = skills.filter((skill) => skill.status === status).length;
    if (many) byId("share").append(sizedBox(`span.${status}`, "width", many / skills.length));
  }
}

showHeader();
setUpTheme();
setUpGrid();
setUpFilters(setFilters);
setUpPlaces();
arrange();
readFilters();
root.classList.add("ready");
showView();
showGrid();
markCurrentRow(true);
addEventListener("hashchange", onHashChange);
addEventListener("click", onClick);
addEventListener("keydown", onKeyDown);
addEventListener("beforeprint", prepareToPrint);
narrow.addEventListener("change", arrange);
byId("skip").addEventListener("click", () => focusView());
byId("to-grid").addEventListener("click", () => focusInGrid(() => tabStop() ?? byId("search")));
