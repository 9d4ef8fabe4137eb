// Small charts made of HTML elements. Each also gives its numbers as text.

function sizedBox(selector, side, share) {
  const box = el(selector);
  box.style[side] = `${100 * (share || 0)}%`;
  return box;
}

/** Rows of `{label, parts: {className: value}, figure}`, on one scale. */
function bars(rows, maximum = Math.max(...rows.map((row) => sum(Object.values(row.parts), Number)))) {
  return el("ul.bars", rows.map(({ label, parts, figure }) => el("li",
    el("span.name", label),
    el("span.track", Object.entries(parts).map(([kind, value]) => value > 0 && sizedBox(`span.${kind}`, "width", value / maximum))),
    el("span.figure", figure),
  )));
}

/** `items` are skills or trials. */
function tokenChart(items, label) {
  const rows = items.map((item, index) => {
    const { tokens = 0, agentTokens = 0, cost } = item;
    const parts = { "by-agent": agentTokens, "by-judge": tokens - agentTokens };
    const split = screenReaderText(` tokens, ${number(agentTokens)} of them the agent's`);
    return { label: label(item, index), parts, figure: [number(tokens), split, cost && ` · ${cost}`] };
  });
  const key = (kind, words) => rows.some((row) => row.parts[kind] > 0) && el("span", el(`span.swatch.${kind}`), words);
  return [bars(rows), el("p.legend.quiet", key("by-agent", "agent"), key("by-judge", "judge and checks"))];
}

function gainChart(gain) {
  const row = (label, kind, [passes, trials]) => ({ label, parts: { [kind]: passes / trials }, figure: `${passes} of ${trials}` });
  return bars([row("with the skill", "by-agent", gain.with), row("without it", "by-judge", gain.without)], 1);
}

/** One column per run, oldest first. Its height shows the tokens, and the icon below it the status. */
function historyChart({ statuses, tokens }) {
  const maximum = Math.max(0, ...tokens);
  const labels = statuses.map((status, index) => `${STATUS_WORDS[status]}, ${count(tokens[index] ?? 0, "token")}`);
  const columns = statuses.map((status, index) => el(`span.run.${status}`, { title: labels[index] },
    el("span.column", sizedBox("span", "height", tokens[index] / maximum)),
    icon(status),
  ));
  const tally = tallyText("run", (wanted) => statuses.filter((status) => status === wanted).length);
  return [
    el("div.history", { role: "img", "aria-label": `Runs, the oldest first: ${labels.join("; ")}` }, columns),
    el("p.quiet", `${tally}. The oldest is on the left.`, maximum && ` The highest bar is ${count(maximum, "token")}.`),
  ];
}

function trendView({ trend }) {
  const label = trend && `Last runs, the oldest first: ${trend.map((status) => STATUS_WORDS[status]).join(", ")}`;
  return trend && el("span.trend", { role: "img", "aria-label": label, title: label }, trend.map((status) => el(`span.${status}`)));
}
