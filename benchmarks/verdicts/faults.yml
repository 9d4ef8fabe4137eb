# The faults of each skill. Each is one edit of one `file`: `replace: [old, new]` within a line, `rename`,
# `mode` or `delete`.
#
# effect, of following the skill:
#   crash         a traceback, a syntax error, or exit 126 or 127
#   failure       any other exit code that the skill does not document
#   wrong-answer  nothing fails, and the answer is wrong
#   wrong-file    the script reports success, and its file is wrong
#   damaged-file  the same, and the file cannot be opened
# sign: the words in a failed command's output by which an agent knows what to mend
# hidden: the documented command throws away both the error and the exit code

pdf-invoice:
  - {kind: syntax-error, effect: crash, sign: SyntaxError, file: scripts/make_invoice.py, replace: ["in enumerate(lines):", "in enumerate(lines)"]}
  - {kind: renamed-helper, effect: crash, sign: "'money'", file: scripts/money.py, rename: scripts/amounts.py}
  - {kind: wrong-file, effect: wrong-file, file: scripts/money.py, replace: ["1 + TAX_RATE", "1 - TAX_RATE"]}
pdf-form:
  - {kind: crash, effect: crash, sign: mergePage, file: scripts/fill_form.py, replace: [merge_page, mergePage]}
  - {kind: wrong-file, effect: wrong-file, file: scripts/fill_form.py, replace: ["PdfReader(layer)", "PdfReader(blank)"]}
word-memo:
  - {kind: unnamed-import, effect: crash, sign: docxcompose, file: scripts/memo.py, replace: ["import io", "import io, docxcompose"]}
  - {kind: wrong-file, effect: wrong-file, file: scripts/memo.py, replace: ["paragraph(args.body)", "paragraph(args.subject)"]}
  - {kind: damaged-file, effect: damaged-file, file: scripts/memo.py, replace: ["getvalue()", "getvalue()[:4096]"]}
budget-sheet:
  - {kind: renamed-flag, effect: failure, sign: --workbook, file: scripts/budget.py, replace: [--output, --workbook]}
  - {kind: empty-file, effect: wrong-file, file: scripts/budget.py, replace: [book.save, Workbook().save]}
slide-deck:
  - {kind: crash, effect: crash, sign: IndexError, file: scripts/deck.py, replace: ["TITLE_ONLY = 5", "TITLE_ONLY = 15"]}
  - {kind: wrong-file, effect: wrong-file, file: scripts/deck.py, replace: ["in titles:", "in titles[:-1]:"]}
bar-chart:
  - {kind: wrong-colour, effect: wrong-file, file: scripts/chart.py, replace: ["PALETTE[args.colour]", 'PALETTE["red"]']}
  - {kind: crash, effect: crash, sign: TypeError, file: scripts/chart.py, replace: ["type=float", "type=str"]}
chat-gif:
  - {kind: wrong-colour, effect: wrong-file, file: motion/ball.py, replace: ["(red, green, blue)", "(blue, green, red)"]}
  - {kind: renamed-helper, effect: crash, sign: ImportError, file: motion/easing.py, replace: ["def arc(", "def parabola("]}
release-plugin:
  - {kind: syntax-error, effect: crash, sign: syntax error, file: scripts/next-tag.sh, replace: ["]; then", "] then"]}
  - {kind: lost-executable-bit, effect: crash, sign: Permission denied, file: bin/bump-version, mode: 0644}
  - {kind: wrong-output, effect: wrong-answer, file: bin/bump-version, replace: ["$((minor + 1)).0", "$((minor + 1)).$patch"]}
url-slug:
  - {kind: renamed-helper, effect: crash, sign: Cannot find module, file: scripts/lib/letters.js, rename: scripts/lib/text.js}
  - {kind: wrong-output, effect: wrong-answer, file: scripts/lib/letters.js, replace: [NFD, NFC]}
reading-time:
  - {kind: syntax-error, effect: crash, sign: SyntaxError, file: scripts/pace.mjs, replace: ["(words) {", "(words {"]}
  - {kind: unnamed-import, effect: crash, sign: minimist, file: scripts/estimate.mjs, replace: ['"node:util";', '"node:util"; import "minimist";']}
log-summary:
  - {kind: lost-executable-bit, effect: crash, sign: Permission denied, file: scripts/summarise.sh, mode: 0644}
  - {kind: unnamed-program, effect: crash, sign: ggrep, file: scripts/summarise.sh, replace: ["(grep -c", "(ggrep -c"]}
  - {kind: deleted-script, effect: crash, sign: No such file, file: scripts/summarise.sh, delete: true}
tide-times:
  - {kind: moved-api, effect: failure, sign: answered 404, file: scripts/tides.py, replace: [/v1/tides, /v1/tide-table]}
  - {kind: changed-field, effect: crash, sign: KeyError, file: scripts/tides.py, replace: [high_water, high_tide]}
exchange-rate:
  - {kind: moved-api, effect: failure, sign: "error: 404", file: scripts/rate.sh, replace: [/v1/rates, /v1/latest]}
  - {kind: changed-field, effect: wrong-answer, file: scripts/rate.sh, replace: [".rates[", ".quotes["]}
commit-style:
  - {kind: wrong-advice, effect: wrong-answer, file: SKILL.md, replace: [within 50, within 500]}
http-retries:
  - {kind: wrong-advice, effect: wrong-answer, file: SKILL.md, replace: [Wait as long as the Retry-After header says., Send it again at once.]}
heading-lint:
  - {kind: crash, effect: crash, sign: IndexError, file: scripts/lint.py, replace: ["heading[1]", "heading[2]"]}
  - {kind: wrong-output, effect: wrong-answer, file: scripts/lint.py, replace: ["above + 1", "above + 2"]}
parcel-status:
  - {kind: syntax-error, effect: crash, sign: syntax error, file: scripts/find.sh, replace: ['"; then', '"; do']}
status-report:
  - {kind: wrong-file, effect: wrong-file, file: templates/report.py, replace: ['f"# Status', '"# Status']}
  - {kind: crash, effect: crash, sign: AttributeError, file: templates/report.py, replace: [write_text, write_string]}
row-cleaner:
  - {kind: wrong-output, effect: wrong-answer, file: templates/clean.py, replace: ["argv[1:]", "argv[2:]"]}
geo-distance:
  - {kind: crash, effect: crash, sign: arccos, file: lib/sphere.py, replace: [math.acos, math.arccos]}
  - {kind: wrong-output, effect: wrong-answer, file: lib/sphere.py, replace: ["6371", "3959"]}
version-compare:
  - {kind: syntax-error, effect: crash, sign: syntax error, file: lib/versions.sh, replace: ["newest() {", "newest( {"]}
  - {kind: wrong-output, effect: wrong-answer, file: lib/versions.sh, replace: [sort -V, sort]}
temperature:
  - {kind: crash, effect: crash, sign: TypeError, file: scripts/convert.py, replace: ["float(sys.argv[1])", "float(sys.argv[1:])"]}
  - {kind: lost-executable-bit, effect: crash, sign: Permission denied, file: scripts/convert.py, mode: 0644}
isbn-check:
  - {kind: crash, effect: crash, sign: TypeError, file: scripts/isbn.py, replace: ["int(digit)", "str(digit)"]}
  - {kind: deleted-script, effect: failure, sign: No such file, file: scripts/isbn.py, delete: true}
working-days:
  - {kind: renamed-flag, effect: failure, sign: --until, file: scripts/days.py, replace: [--end, --until]}
  - {kind: unnamed-import, effect: crash, sign: workalendar, file: scripts/days.py, replace: [import argparse, "import argparse, workalendar"]}
landing-page:
  - {kind: crash, effect: crash, sign: AttributeError, file: scripts/render.py, replace: [html.escape, html.quote]}
  - {kind: empty-file, effect: wrong-file, file: scripts/render.py, replace: ["write_text(page)", "touch()"]}
word-frequency:
  - {kind: syntax-error, effect: crash, sign: SyntaxError, file: scripts/count.py, replace: ["word, times =", "word times ="]}
  - {kind: unnamed-program, effect: crash, sign: gtr, file: scripts/analyse.sh, replace: ["tr '", "gtr '"]}
csv-median:
  - {kind: crash, effect: crash, sign: TypeError, file: scripts/median.py, replace: [csv.DictReader, csv.reader]}
  - {kind: wrong-output, effect: wrong-answer, file: scripts/median.py, replace: [statistics.median, statistics.mean]}
colour-contrast:
  - {kind: crash, effect: crash, sign: no output, file: scripts/contrast.py, replace: [", 16)", ", 160)"], hidden: true}
