"""Runs discussions: the loop, one turn's calls, and the lease that guards every write."""
