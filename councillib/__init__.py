"""Helpers that every app uses. Not a Django app."""
