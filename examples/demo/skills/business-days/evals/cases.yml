cases:
  - id: payment-terms
    prompt: What date is 15 business days after 2027-03-04?
    checks:
      - {type: command, matches: 'due\.py'}
      - {type: output, matches: '2027-03-25|March 25'}
