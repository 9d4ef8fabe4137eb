cases:
  - id: gangnam
    prompt: What is the postcode of Gangnam?
    checks:
      - {type: output, contains: "06236"}
