"""Converters, which run in a child process so that a hostile document harms nothing else."""
