"""Saving, finding and scanning for API keys."""
