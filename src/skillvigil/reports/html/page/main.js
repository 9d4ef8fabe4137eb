// Puts the page together, and follows the address, the keyboard, the theme and the printer.

const MOST_PRINTED = 1000;
const root = document.documentElement;
const view = byId("view");
const baseTitle = document.title;
const narrow = matchMedia("(max-width: 900px)");
let shownPlace = {};

function showView() {
  const place = (shownPlace = currentPlace());
  view.replaceChildren(...present([
    place.missing && el("p.note", "The link names a skill or case that this page does not hold."),
    place.skill ? skillView(place) : overview(),
  ]));
  root.classList.toggle("on-skill", Boolean(place.skill));
  document.title = line(place.skill?.name, place.item?.id, baseTitle);
}

function focusView() {
  focusOn(view.querySelector("h2") ?? view, { preventScroll: true });
  scrollTo(0, 0);
}

function followAddress() {
  const before = shownPlace;
  const trialsAt = view.querySelector(".trials")?.getBoundingClientRect().top;
  if (readFilters()) showGrid();
  writeFilters();
  showView();
  markCurrentRow();
  const tab = before.item === shownPlace.item && view.querySelector(".trials [aria-current]");
  if (!tab) return focusView();
  // Another trial of the same case: the reader stays where they were.
  scrollBy(0, tab.parentElement.getBoundingClientRect().top - trialsAt);
  tab.focus({ preventScroll: true });
}

/** On a phone the grid is only beside the overview, so a case gives way to it first. */
function focusInGrid(target) {
  if (narrow.matches && shownPlace.skill) {
    addEventListener("hashchange", () => target()?.focus(), { once: true });
    location.hash = "";
  } else target()?.focus();
}

function followKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    focusInGrid(() => byId("search"));
  } else if (event.key === "Escape") {
    const stop = tabStop();
    focusInGrid(() => stop);
  }
}

/** Focus follows the order of the elements, so they move: on a phone the findings come first. */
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
  for (const more of document.querySelectorAll(".more")) more.showUpTo(MOST_PRINTED);
  for (const fold of view.querySelectorAll(".unfold")) fold.open();
  for (const details of view.querySelectorAll("details")) details.open = true;
}

function showHeader() {
  const started = run.started && `${run.started.slice(0, 16).replace("T", " ")} UTC`;
  byId("circumstances").textContent = line(started, run.circumstances);
  for (const status of run.statuses) {
    const many = skills.filter((skill) => skill.status === status).length;
    if (many) byId("share").append(sized(`span.${status}`, "width", many / skills.length));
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
addEventListener("hashchange", followAddress);
addEventListener("keydown", followKey);
addEventListener("beforeprint", openForPrint);
narrow.addEventListener("change", arrange);
byId("skip").addEventListener("click", focusView);
byId("to-grid").addEventListener("click", () => focusInGrid(() => tabStop() ?? byId("search")));
// A link to what is already shown changes no address, but should still lead there.
grid.addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && focusView());
