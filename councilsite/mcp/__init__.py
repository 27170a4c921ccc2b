"""The council as tools for a coding agent: `council mcp`, and `/mcp` on a server."""
