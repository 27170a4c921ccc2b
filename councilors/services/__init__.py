"""The library's only door for front ends. To seat councilors, see `panels`.

Each function takes the person who is acting, checks their access, and raises `CouncilError` with
a message fit to show them. `None` is whoever runs a command before there are accounts. To search
or page, filter `Councilor.objects.visible_to(user)` and pass the rows through `refresh`.
"""

from councilors.services.agents import AgentReport, add_agents, agent_files_at
from councilors.services.collections import (
    add_collection,
    collections_of,
    find_collection,
    remove_collection,
    share_collection,
)
from councilors.services.edit import (
    AboutFile,
    EditConflictError,
    conflict_diff,
    read,
    reset,
    resolve_conflict,
    update_fields,
    update_text,
)
from councilors.services.impact import dependents, removal_warnings, using_backend
from councilors.services.lifecycle import check_removable, create, duplicate, remove, share
from councilors.services.query import find, library, library_and_nearby, unregistered, up_to_date
from councilors.services.syncing import SyncReport, present_conflict, sync, unpushed_diff
from councilors.storage.index import discover_all
from councilors.storage.index import refresh_for_page as refresh
from councilors.storage.merge import Side

__all__ = [
    "AboutFile",
    "AgentReport",
    "EditConflictError",
    "Side",
    "SyncReport",
    "add_agents",
    "add_collection",
    "agent_files_at",
    "check_removable",
    "collections_of",
    "conflict_diff",
    "create",
    "dependents",
    "discover_all",
    "duplicate",
    "find",
    "find_collection",
    "library",
    "library_and_nearby",
    "present_conflict",
    "read",
    "refresh",
    "removal_warnings",
    "remove",
    "remove_collection",
    "reset",
    "resolve_conflict",
    "share",
    "share_collection",
    "sync",
    "unpushed_diff",
    "unregistered",
    "up_to_date",
    "update_fields",
    "update_text",
    "using_backend",
]
