cases:
  - id: office-network
    prompt: Which hosts are usable in the subnet 192.0.2.64/27?
    checks:
      - {type: command, matches: 'subnet\.py'}
      - {type: output, contains: 192.0.2.94}

  - id: impossible-prefix
    prompt: Which hosts are usable in the subnet 192.0.2.0/40?
    negative: true
    checks:
      - {type: command, matches: 'subnet\.py'}
      - {type: output, matches: 'not a valid|invalid'}
