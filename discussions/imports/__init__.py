"""Brings in the original's history files, and Council's own JSON exports."""
