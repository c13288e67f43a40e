"""mullover as a tool for agents: the MCP server, and the plugin and skill that point to it."""
