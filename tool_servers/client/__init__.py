"""Speaks to one MCP server, which may hang, die or flood. No Django."""
