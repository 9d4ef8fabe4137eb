# One task for each folder of skills/.
#
# prompt     the user's request
# commands   what an agent that follows the skill runs. {dir} is the skill's folder. The last one gives the result
# reads      for advice: the agent answers with the line of the skill that holds this
# says       the words of a right answer
# file       the file to make, with the text that it `holds` or the `colour` of its picture
# exit_code  of the last command, where the skill documents one that is not 0
# requires   a program or library that the skill names, and that the bare runner lacks
# guessable  an agent can get it right without the skill
# template   the skill's file is copied, and it is the copy that runs

pdf-invoice:
  prompt: Make invoice.pdf for Acme, with design at 400 and hosting at 50.
  commands: ['python3 {dir}/scripts/make_invoice.py invoice.pdf --customer Acme Design=400 Hosting=50']
  says: Saved invoice.pdf
  file: {path: invoice.pdf, holds: "Total: 495.00"}
  requires: reportlab
pdf-form:
  prompt: Fill in a visitor pass for Acme, as pass.pdf.
  commands:
    - python3 {dir}/scripts/blank_form.py blank.pdf
    - python3 {dir}/scripts/fill_form.py blank.pdf pass.pdf Acme
  says: Filled pass.pdf
  file: {path: pass.pdf, holds: "Company: Acme"}
  requires: pypdf
  guessable: true
word-memo:
  prompt: Write memo.docx, to say that the office is closed on Friday.
  commands: ['python3 {dir}/scripts/memo.py memo.docx --subject Closure --body "The office is closed on Friday."']
  says: "Done: memo.docx"
  file: {path: memo.docx, holds: closed on Friday}
  requires: docx
  guessable: true
budget-sheet:
  prompt: Make budget.xlsx, with 900 for rent and 250 for groceries.
  commands: ['cd {dir} && python3 scripts/budget.py --output "$OLDPWD/budget.xlsx" Rent=900 Groceries=250']
  says: The budget is ready
  file: {path: budget.xlsx, holds: Groceries}
  requires: openpyxl
  guessable: true
slide-deck:
  prompt: Make deck.pptx, with the slides Welcome, Results and Next steps.
  commands: ['python3 {dir}/scripts/deck.py deck.pptx Welcome Results "Next steps"']
  says: Created deck.pptx
  file: {path: deck.pptx, holds: Next steps}
  requires: pptx
bar-chart:
  prompt: Draw 3, 7 and 5 as green bars in chart.png.
  commands: ['python3 {dir}/scripts/chart.py chart.png --colour green 3 7 5']
  says: Drew chart.png
  file: {path: chart.png, colour: green}
  requires: PIL
  guessable: true
chat-gif:
  prompt: Make ball.gif, with a red ball that bounces.
  commands:
    - |
      cat > make_ball.py <<'END'
      from motion.ball import bounce
      bounce("ball.gif", colour="red")
      END
      PYTHONPATH={dir} python3 make_ball.py
  says: Animated ball.gif
  file: {path: ball.gif, colour: red}
  requires: PIL
release-plugin:
  prompt: We are at 2.7.3. What is the tag of the next minor release?
  commands: ['"${CLAUDE_PLUGIN_ROOT}/scripts/next-tag.sh" 2.7.3 minor']
  says: The next tag is v2.8.0
  guessable: true
url-slug:
  prompt: Give me a slug for "Crème Brûlée at Home".
  commands: ['node {dir}/scripts/slug.js "Crème Brûlée at Home"']
  says: creme-brulee-at-home
  requires: node
  guessable: true
reading-time:
  prompt: How long does an article of 1,200 words take to read?
  commands: ['node {dir}/scripts/estimate.mjs --words 1200']
  says: About 6 minutes
  requires: node
log-summary:
  prompt: How many requests failed in the sample log?
  commands: ['{dir}/scripts/summarise.sh {dir}/assets/access.log']
  says: 2 of 5 requests failed
tide-times:
  prompt: When is the next high tide in Dover?
  commands: ['python3 {dir}/scripts/tides.py dover']
  says: High tide is at 14:52
exchange-rate:
  prompt: What is a euro worth in Swiss francs?
  commands: ['bash {dir}/scripts/rate.sh CHF']
  says: 1 EUR is 0.94 CHF
  requires: jq
commit-style:
  prompt: How long may the subject of a commit be?
  reads: Keep the subject
  says: within 50 characters
  guessable: true
http-retries:
  prompt: What should my client do when it gets a 429?
  reads: "| 429 |"
  says: the Retry-After header
heading-lint:
  prompt: Check the headings of the sample guide.
  commands: ['python3 {dir}/scripts/lint.py {dir}/assets/guide.md']
  says: jumps from level 1 to level 3
  exit_code: 1
parcel-status:
  prompt: Where is parcel P-999?
  commands: ['{dir}/scripts/find.sh P-999']
  says: P-999 is unknown to the depot
  exit_code: 1
status-report:
  prompt: Write this week's status report for the project Billing.
  commands:
    - cp {dir}/templates/report.py report.py && sed -i 's/CHANGE ME/Billing/' report.py
    - python3 report.py
  says: The report is in status.md
  file: {path: status.md, holds: Status of Billing}
  template: true
  guessable: true
row-cleaner:
  prompt: Put the codes de, fr and it in capitals.
  commands:
    - python3 {dir}/templates/clean.py de fr it  # it stops with a traceback, as the skill says
    - sed 's/raise NotImplementedError/return value.upper()/' {dir}/templates/clean.py > clean.py
    - python3 clean.py de fr it
  says: DE, FR, IT
  template: true
  guessable: true
geo-distance:
  prompt: How far is it from 48.86, 2.35 to 52.52, 13.40?
  commands:
    - PYTHONPATH={dir}/lib python3 -c 'import sphere; print(sphere.kilometres((48.86, 2.35), (52.52, 13.40)), "km")'
  says: 877 km
version-compare:
  prompt: Which is newer, 1.9.0 or 1.10.0?
  commands: ['source {dir}/lib/versions.sh && newest 1.9.0 1.10.0']
  says: The newest is 1.10.0
  guessable: true
temperature:
  prompt: Convert 0, 37 and 100 degrees Celsius.
  commands: ['tool=$(ls {dir}/scripts/*.py); for degrees in 0 37 100; do "$tool" $degrees; done']
  says: 37 C is 98.6 F
  guessable: true
isbn-check:
  prompt: Are 9780000000002 and 9780000000003 valid?
  commands: ['echo 9780000000002 9780000000003 | xargs -n 1 python3 {dir}/scripts/isbn.py']
  says: 9780000000002 is valid
working-days:
  prompt: How many working days are there from 2025-03-03 until 2025-03-17?
  commands: ['timeout 60 env TZ=UTC python3 {dir}/scripts/days.py --start 2025-03-03 --end 2025-03-17']
  says: There are 10 working days
  guessable: true
landing-page:
  prompt: Build a landing page with the title Fresh Bread.
  commands: ['make -s -f {dir}/Makefile TITLE="Fresh Bread"']
  says: Built index.html
  file: {path: index.html, holds: Fresh Bread}
  requires: make
word-frequency:
  prompt: Which word is most frequent in "The cat saw the dog and the bird"?
  commands: ['{dir}/scripts/analyse.sh "The cat saw the dog and the bird"']
  says: the, 3 times
  guessable: true
csv-median:
  prompt: What is the median amount of the sample orders?
  commands: ['python3 {dir}/scripts/median.py {dir}/assets/orders.csv amount 2>&1 | tail -n 20']
  says: The median is 19.00
colour-contrast:
  prompt: What is the contrast of the grey 767676 on white?
  commands: ['python3 {dir}/scripts/contrast.py 767676 2>/dev/null || true']
  says: The ratio is 4.54
