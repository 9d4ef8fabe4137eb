# `stock` is the plugin's own server, and really runs. `chat` would message people, so it is mocked.
cases:
  - id: low-stock
    prompt: Do we need more coffee?
    mcp: &chat
      chat:
        post:
          description: Posts a message to a channel.
          parameters: {channel: string, text: string}
          result: Posted.
    checks:
      - {type: tool_order, before: mcp__stock__count, after: mcp__chat__post}
      - {type: tool_used, tool: mcp__chat__post, input_match: buying, max: 1}
      - {type: output, matches: '\b3\b'}

  - id: enough-stock
    prompt: Do we need more tea?
    mcp: *chat
    checks:
      - {type: tool_used, tool: mcp__chat__post, min: 0, max: 0}
      - {type: output, contains: "140"}
