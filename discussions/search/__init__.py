"""Full-text search of discussions."""
