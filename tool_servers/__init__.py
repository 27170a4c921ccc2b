"""MCP servers that staff connect, whose read-only tools councilors may call."""
