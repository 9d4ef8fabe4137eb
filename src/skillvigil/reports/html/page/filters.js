// The search box and the filters above the table of skills.

function showFilters() {
  const filtered = Object.values(filters).some(Boolean);
  byId("found").textContent = (filtered ? `${number(skillsFound.length)} of ` : "") + count(skills.length, "skill");
  byId("search-remark").textContent = searchRemark();
  byId("clear").hidden = !filtered;
  for (const [id, name] of [["search", "q"], ["agent", "with"], ["blame", "blame"]]) {
    if (byId(id).value !== filters[name]) byId(id).value = filters[name];
  }
  for (const chip of byId("statuses").children) {
    chip.setAttribute("aria-pressed", filters.status.split(",").includes(chip.value));
  }
}

/** `setFilters` takes the filters that change. */
function setUpFilters(setFilters) {
  const toggleStatus = (status) => {
    const chosen = new Set(compact(filters.status.split(",")));
    if (!chosen.delete(status)) chosen.add(status);
    setFilters({ status: [...chosen].join(",") });
  };
  for (const status of run.statuses) {
    const chip = button(".chip", [icon(status), status], () => toggleStatus(status), { value: status });
    if (outcomes.some((outcome) => outcome.status === status)) byId("statuses").append(chip);
  }
  const blames = compact([...new Set(outcomes.map((outcome) => outcome.blame))]);
  for (const [id, name, values] of [["agent", "with", agents], ["blame", "blame", blames]]) {
    byId(id).append(...values.map((value) => el("option", { value }, id === "blame" ? BLAME_WORDS[value] : value)));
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
}
