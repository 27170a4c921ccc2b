"""From what a person asks for to a discussion that is ready to store."""
