"""The library's only door for front ends. To seat councilors, see `panels`.

Each function takes the person who is acting, checks their access, and raises `CouncilError` with
a message fit to show them. `None` is the operator, before the site has an owner. To search or
page, filter `Councilor.objects.visible_to(user)` and pass the rows to be shown through `refresh`.
"""

from councilors.services.edit import (
    AboutFile,
    EditConflictError,
    conflict_diff,
    read,
    reset,
    resolve_conflict,
    set_avatar,
    update_fields,
    update_text,
)
from councilors.services.lifecycle import check_removable, create, duplicate, remove, share
from councilors.services.query import find, library, library_and_nearby, unregistered, up_to_date
from councilors.services.sources import (
    Side,
    SyncReport,
    add_source,
    find_source,
    remove_source,
    share_source,
    sources_of,
    sync,
    unpushed_diff,
)
from councilors.storage.index import discover_all
from councilors.storage.index import refresh_for_page as refresh

__all__ = [
    "AboutFile",
    "EditConflictError",
    "Side",
    "SyncReport",
    "add_source",
    "check_removable",
    "conflict_diff",
    "create",
    "discover_all",
    "duplicate",
    "find",
    "find_source",
    "library",
    "library_and_nearby",
    "read",
    "refresh",
    "remove",
    "remove_source",
    "reset",
    "resolve_conflict",
    "set_avatar",
    "share",
    "share_source",
    "sources_of",
    "sync",
    "unpushed_diff",
    "unregistered",
    "up_to_date",
    "update_fields",
    "update_text",
]
