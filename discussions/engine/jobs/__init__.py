"""A server's background work. DBOS is slow to load, so only `engine` leads to it."""

from discussions.engine.jobs.draw import order_infographics

__all__ = ["order_infographics"]
