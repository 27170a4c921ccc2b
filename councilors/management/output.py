"""How the commands describe a councilor."""

from councilors.models import Councilor


def notes(councilor: Councilor) -> list[str]:
    """All that is wrong with it, worst first."""
    conflict = f"An edit conflicts with the file. Run `council councilor resolve {councilor}`."
    problem = councilor.problem and f"{councilor.problem} Its folder is {councilor.path}"
    found = [problem, conflict if councilor.pending_edit else "", *councilor.warning.split("\n")]
    return list(filter(None, found))


def as_json(councilor: Councilor) -> dict[str, object]:
    return {
        "id": str(councilor),
        "name": councilor.name,
        "description": councilor.description,
        "backend": councilor.backend,
        "model": councilor.model,
        "interests": councilor.interests,
        "source": councilor.collection.name,
        "path": str(councilor.path),
        "shared": councilor.shared,
        "state": councilor.state,
        "problems": notes(councilor),
    }
