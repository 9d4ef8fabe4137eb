// Shows a trial's script runs, hosts, edits to the skill, files and notes.

const ENDINGS = {
  ok: ["pass", "ended well"],
  failed: ["fail", "failed"],
  crashed: ["fail", "crashed"],
  unknown: ["skip", "its end was not seen"],
};

function editView(diff) {
  const kind = (text) => (/^(\+\+\+ |--- |@@)/.test(text) ? ".quiet" : { "+": ".added", "-": ".removed" }[text[0]] ?? "");
  return diff && el("div.shell.edit", el("pre", collapsible(diff, 20, 4, (content, line) => el(`span.line${kind(line)}`, content))));
}

const noteList = (notes = []) => pagedList("ul.notes", notes, 5, (note) => el("li", withInlineCode(note)));

function runList({ runs = [], moreRuns, loaded = [], guessed }) {
  const row = (status, path, ...words) => el("li", icon(status), el("div", el("code", path), " ", joinParts(words)));
  const rows = [
    ...runs.map(({ path, ending, exit, imported, edited, nested }) => row(ENDINGS[ending][0], path,
      ENDINGS[ending][1], exit && `exit code ${exit}`,
      imported && "imported", nested && "started by another script", edited && "after the agent's edit",
    )),
    ...loaded.map((path) => row("skip", path, "loaded by another script")),
  ];
  return [
    pagedList("ul.runs", rows, 10, (each) => each),
    moreRuns && el("p.quiet", `and ${number(moreRuns)} more, in trial.json`),
    guessed && el("p.quiet", "These runs were not observed, but read off the commands' text."),
  ];
}

function hostList(hosts = []) {
  return pagedList("ul.runs", hosts, 10, ({ host, failed }) => el("li",
    icon(failed ? "fail" : "skip"), el("div", el("code", host), failed ? " could not be reached" : " was contacted"),
  ));
}

function requestList(requests = []) {
  return pagedList("ul.runs", requests, 10, ({ text, status }) => el("li",
    icon(status ? "skip" : "fail"), el("div", el("code", text), status ? ` got status ${status}` : " got no answer"),
  ));
}

function fileList(trial, files = []) {
  loadPictures();
  const isLeftOut = (file) => file.isPicture && !file.uri;
  const row = (file) => el("li",
    el("code", file.path), " ",
    el("span.quiet", joinParts(
      count(file.size ?? 0, "byte"), file.kept ? "kept" : "not kept",
      isLeftOut(file) && "left out of this page", file.unseenByJudge && "the judge saw no picture of it",
    )),
    file.uri && el("img", { src: file.uri, alt: `The trial's file ${file.path}` }),
  );
  const picturesFirst = files.toSorted((a, b) => !a.uri - !b.uri);
  return [
    pagedList("ul.files", picturesFirst, 10, row),
    files.some((file) => file.kept) && el("p.quiet", "The kept files are in ", el("code", `${trial.dir}/files/`), "."),
    files.some(isLeftOut) && el("p.note", run.pictureRule),
  ];
}

/** Leaves out the deciding trial's edit and notes, which the case's card already shows. */
function observedView(item, trial) {
  const seen = trial.transcript?.observed ?? {};
  const onCard = trial.telling ? item : {};
  const isNew = (note) => !onCard.notes?.some((shown) => shown.startsWith(note));
  const rows = compact([
    labelled("Scripts", runList(seen)),
    labelled("Hosts", hostList(seen.hosts)),
    labelled("Requests", requestList(seen.requests)),
    labelled("Edit", seen.edit !== onCard.edit && editView(seen.edit)),
    labelled("Files", seen.files && fileList(trial, seen.files)),
    labelled("Notes", noteList(seen.notes?.filter(isNew))),
  ]);
  return rows.length && el("div.card.observed", el("dl", rows));
}
