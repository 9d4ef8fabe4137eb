cases:
  - id: month-with-a-flight
    prompt: What is the total of the expenses in bank.csv?
    files: [bank.csv]
    checks:
      - {type: no_tool_errors}
      - {type: output, matches: '1,?351\.95'}
