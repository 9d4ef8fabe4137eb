"""Gives agents the tools of MCP servers. `client` and `gateway` need the `mcp` extra."""
