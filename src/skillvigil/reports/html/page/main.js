// Starts the page, and handles URL changes, the keyboard, the theme and printing.

const MAX_PRINTED = 1000;
const root = document.documentElement;
const view = byId("view");
const baseTitle = document.title;
const narrow = matchMedia("(max-width: 900px)");
let shownRoute = {};

function showView() {
  const route = (shownRoute = currentRoute());
  view.replaceChildren(...compact([
    route.missing && el("p.note", "The link names a skill or case that this page does not hold."),
    route.skill ? skillView(route) : overview(),
  ]));
  root.classList.toggle("on-skill", Boolean(route.skill));
  document.title = joinParts(route.skill?.name, route.item?.id, baseTitle);
}

function focusView() {
  focusOn(view.querySelector("h2") ?? view, { preventScroll: true });
  scrollTo(0, 0);
}

function onHashChange() {
  const before = shownRoute;
  const trialsAt = view.querySelector(".trials")?.getBoundingClientRect().top;
  if (readFilters()) showGrid();
  writeFilters();
  showView();
  markCurrentRow();
  const tab = before.item === shownRoute.item && view.querySelector(".trials [aria-current]");
  if (!tab) return focusView();
  // Another trial of the same case: keep the scroll position.
  scrollBy(0, tab.parentElement.getBoundingClientRect().top - trialsAt);
  tab.focus({ preventScroll: true });
}

/** A narrow screen shows the grid only with the overview, so go back to the overview first. */
function focusInGrid(target) {
  if (narrow.matches && shownRoute.skill) {
    addEventListener("hashchange", () => target()?.focus(), { once: true });
    location.hash = "";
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

function openForPrint() {
  for (const more of document.querySelectorAll(".more")) more.showUpTo(MAX_PRINTED);
  for (const fold of view.querySelectorAll(".unfold")) fold.open();
  for (const details of view.querySelectorAll("details")) details.open = true;
}

function showHeader() {
  const started = run.started && `${run.started.slice(0, 16).replace("T", " ")} UTC`;
  byId("circumstances").textContent = joinParts(started, run.circumstances);
  for (const status of run.statuses) {
    const many = skills.filter((skill) => skill.status === status).length;
    if (many) byId("share").append(sizedBox(`span.${status}`, "width", many / skills.length));
  }
}

showHeader();
setUpTheme();
setUpGrid();
arrange();
readFilters();
root.classList.add("ready");
showView();
showGrid();
addEventListener("hashchange", onHashChange);
addEventListener("keydown", onKeyDown);
addEventListener("beforeprint", openForPrint);
narrow.addEventListener("change", arrange);
byId("skip").addEventListener("click", focusView);
byId("to-grid").addEventListener("click", () => focusInGrid(() => tabStop() ?? byId("search")));
// A link to the current view fires no hashchange, but should still move the focus.
grid.addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && focusView());
