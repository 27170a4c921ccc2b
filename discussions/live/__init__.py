"""Keeps open pages up to date. It only watches: nothing here can hold up or fail a run."""
