cases:
  - id: ping
    prompt: Sign the webhook payload in ping.json.
    files: [ping.json]
    checks:
      - {type: command, matches: 'sign\.py'}
      - {type: output, matches: '[0-9a-f]{64}'}
