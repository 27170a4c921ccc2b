"""How much memory a model needs, and how much this machine can give it."""

from contextlib import suppress
from pathlib import Path

import psutil

GB = 10**9
CHILD_SCRIPT = Path(__file__).with_name("child.py")
CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# By controller, which cgroup v2 leaves empty: limit, usage, and the reclaimable part of usage.
CGROUP_FILES = {
    "": ("memory.max", "memory.current", "file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache"),
}


def needed(model_bytes: int) -> int:
    """Enough for compressing, which holds all the weights at once, and for the longest prompt."""
    return model_bytes + 3 * GB // 2


def prompts_to_keep(model_bytes: int) -> int:
    """A kept prompt spares a seat from rereading the transcript, at up to 1 GB for a full one."""
    return max(0, min(4, (available() - needed(model_bytes)) // GB))


def available() -> int:
    return min([psutil.virtual_memory().available, *_room_in_containers()]) + _held_by_model()


def _held_by_model() -> int:
    """A loaded model is reused or ended before the next, so its memory counts as available."""
    held = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if str(CHILD_SCRIPT) in child.cmdline():
                memory = child.memory_info()
                held += memory.rss - getattr(memory, "shared", 0)
    return held


def _room_in_containers() -> list[int]:
    rooms = []
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in CGROUP_FILES:
            continue
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            # A level without a limit has no such file, or the word "max" in it.
            with suppress(OSError, ValueError):
                rooms.append(_room(CGROUP_ROOT / controller / level, *CGROUP_FILES[controller]))
    return rooms


def _room(group: Path, limit: str, usage: str, cache: str) -> int:
    statistics = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    used = int((group / usage).read_text()) - int(statistics.get(cache, 0))
    return max(0, int((group / limit).read_text()) - used)
