"""A home on SQLite as one .tar.gz file, and back into SQLite or PostgreSQL."""
