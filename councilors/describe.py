"""How the commands and the MCP server describe a councilor."""

from django.contrib.auth.models import User

from councilors.models import Collection, Councilor
from councilors.readiness import backends_of
from settings_app.backends.catalog import Backends


def notes(councilor: Councilor) -> list[str]:
    """Lists all that is wrong with it, worst first."""
    conflict = f"An edit conflicts with the file. Run `council councilor resolve {councilor}`."
    problem = councilor.problem and f"{councilor.problem} Its folder is {councilor.path}"
    found = [problem, conflict if councilor.pending_edit else "", *councilor.warning.split("\n")]
    return list(filter(None, found))


def backend_problems(councilors: list[Councilor], user: User | None) -> dict[str, str]:
    """Says why each backend that these name cannot run, if it cannot. It uses no network."""
    backends = backends_of(user)
    named = sorted({councilor.backend for councilor in councilors})
    return {name: problem for name in named if (problem := backend_problem(name, backends))}


def backend_problem(name: str, backends: Backends) -> str:
    return "" if name in ("", "default") else backends.problem(name)


def is_role(councilor: Councilor) -> bool:
    return councilor.collection.kind == Collection.Kind.VERDICT


def state_of(councilor: Councilor, problems: dict[str, str]) -> str:
    is_stuck = councilor.state == "ready" and councilor.backend in problems
    return "backend not ready" if is_stuck else councilor.state


def as_json(councilor: Councilor, problems: dict[str, str]) -> dict[str, object]:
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
        "backendProblem": problems.get(councilor.backend, ""),
    }
