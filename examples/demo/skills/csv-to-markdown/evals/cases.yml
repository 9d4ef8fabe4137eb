cases:
  - id: commas-and-pipes
    prompt: Turn plans.csv into a Markdown table in plans.md.
    files: [plans.csv]
    checks:
      - {type: file, path: plans.md, contains: "| Team | 25 | email, chat |"}
      - {type: file, path: plans.md, contains: 'phone\|pager'}
