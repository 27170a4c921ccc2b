"""A server's background work. Only `engine` and `store` import DBOS, which is slow to load."""

from discussions.engine.jobs.draw import order_infographics

__all__ = ["order_infographics"]
