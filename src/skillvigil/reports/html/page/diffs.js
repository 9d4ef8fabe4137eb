// Shows expected and actual side by side, with the differing words highlighted.

const MAX_COMPARISONS = 1e6;
const SEVERITIES = { critical: "fail", warning: "flaky", info: "skip" };

const wordsOf = (text = "") => text.match(/[\p{L}\p{N}\p{M}]+|\s+|./gsu) ?? [];

/** For each side, the indexes of the words in a longest common subsequence. */
function commonWords(left, right) {
  const width = right.length + 1;
  const longest = new Uint16Array((left.length + 1) * width);
  for (let l = left.length - 1; l >= 0; l--) {
    for (let r = right.length - 1; r >= 0; r--) {
      const at = l * width + r;
      longest[at] = left[l] === right[r] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  const common = [new Set(), new Set()];
  for (let l = 0, r = 0; l < left.length && r < right.length; ) {
    if (left[l] === right[r]) {
      common[0].add(l++);
      common[1].add(r++);
    } else if (longest[(l + 1) * width + r] >= longest[l * width + r + 1]) l++;
    else r++;
  }
  return common;
}

function diffSide(words, common, tag) {
  const runs = [];
  words.forEach((word, index) => {
    const same = !common || common.has(index);
    if (runs.at(-1)?.same === same) runs.at(-1).text += word;
    else runs.push({ same, text: word });
  });
  const marked = (text) => el(/^\s*\n\s*$/.test(text) ? `${tag}.line-end` : tag, collapsible(text, 6, 2));
  return el("td", words.length ? el("pre", runs.map(({ same, text }) => (same ? collapsible(text, 3, 3) : marked(text)))) : el("span.quiet", "nothing"));
}

function diffRows(diff) {
  const [left, right] = [wordsOf(diff.expected), wordsOf(diff.actual)];
  const common = left.length * right.length <= MAX_COMPARISONS ? commonWords(left, right) : [];
  return el("tbody",
    el("tr", el("th", { colspan: 2, scope: "rowgroup" },
      badge(SEVERITIES[diff.severity], diff.severity), " ", diff.type, diff.location && el("span.quiet", ` at ${diff.location}`),
    )),
    left.length + right.length && el("tr", diffSide(left, common[0], "del"), diffSide(right, common[1], "ins")),
  );
}

function diffTable(item, size) {
  if (!item.diffs) return null;
  const table = el("table.diffs", el("thead", el("tr", ["Expected", "Actual"].map((side) => el("th", { scope: "col" }, side)))));
  return [table, paged(table, item.diffs, size, diffRows), item.moreDiffs && el("p.quiet", item.moreDiffs)];
}
