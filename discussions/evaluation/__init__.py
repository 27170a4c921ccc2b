"""Measures the council against its own models asked alone, on questions with known answers."""
