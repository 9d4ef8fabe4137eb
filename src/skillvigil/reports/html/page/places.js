// Remembers how each entry of the browser's history was left, so that Back and Forward return to it.

const MAX_PLACES = 30;
const places = new Map();
let place;

/** The browser scrolls before it reports a new URL, so the position is noted while the old one still holds. */
function notePosition() {
  if (history.state?.id === place.id) Object.assign(place, { top: scrollY, focus: document.activeElement });
}

/** Keeps `contents` for the entry that is left. Returns what is known of the new one, if it was seen before. */
function changePlace(contents) {
  if (place) {
    places.set(place.id, { ...place, ...contents });
    if (places.size > MAX_PLACES) places.delete(places.keys().next().value);
  }
  const { id = Math.random(), top } = history.state ?? {};
  const known = places.get(id) ?? { top };
  places.delete(id);
  replaceEntry({ id });
  place = { id, top: known.top ?? 0 };
  return known;
}

function setUpPlaces() {
  changePlace();
  for (const type of ["scroll", "keydown", "click"]) addEventListener(type, notePosition, { capture: true, passive: true });
  // The entry itself outlasts a reload.
  addEventListener("click", (event) => event.target.closest("a") && replaceEntry({ top: scrollY }), { capture: true });
}
