cases:
  - id: grey-on-white
    prompt: "What is the contrast ratio of #767676 text on a #ffffff background?"
    checks:
      - {type: command, matches: 'contrast\.py'}
      - {type: output, contains: "4.54"}
