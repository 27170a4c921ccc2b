"""Brings in the history files of @statechange/council, and Council's own JSON exports."""
