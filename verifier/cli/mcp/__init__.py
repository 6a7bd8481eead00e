"""`exf mcp`: five commands as tools for an agent, confined to one folder. Only `server` needs the MCP SDK."""
