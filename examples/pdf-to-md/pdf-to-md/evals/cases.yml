cases:
  - id: report
    description: Three levels of heading, emphasis, and a paragraph that runs over a page break.
    prompt: Convert report.pdf to Markdown.
    files: [report.pdf]
    checks: &checks
      - id: quality-check
        type: skill_eval
        skill: pdf-to-md-test
        config: {threshold: 0.95, output_format: structured_diff}
  - id: lists
    description: Nested and interrupted lists, and a code block.
    prompt: Convert lists.pdf to Markdown.
    files: [lists.pdf]
    checks: *checks
  - id: tables
    description: A plain table, and two with merged cells.
    prompt: Convert tables.pdf to Markdown.
    files: [tables.pdf]
    checks: *checks
  - id: figures
    description: Three images with captions.
    prompt: Convert figures.pdf to Markdown.
    files: [figures.pdf]
    checks: *checks
  - id: cjk
    description: Korean, Japanese and Chinese.
    prompt: Convert cjk.pdf to Markdown.
    files: [cjk.pdf]
    checks: *checks
  - id: european
    description: Accents, Cyrillic and Greek.
    prompt: Convert european.pdf to Markdown.
    files: [european.pdf]
    checks: *checks
