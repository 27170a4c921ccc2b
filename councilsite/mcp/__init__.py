"""`council mcp`: the council as tools for a coding agent."""
