"""Whoever takes a seat: a councilor as their files stand, or a model with a plain character."""

import re
from dataclasses import dataclass, field

from councilors.storage.about import MAX_LENGTHS
from settings_app.backends.addresses import addresses
from settings_app.config_file import read_config

PLAIN_DESCRIPTION = "Answers carefully and plainly."
PLAIN_PROMPT = (
    "You are a careful, independent adviser. Work the question through, and give the answer that "
    "you believe is right, with your reasons. Do not say which model you are or who made you."
)
_MODEL_REF = re.compile(rf"([^/:]+):(\S{{0,{MAX_LENGTHS['model']}}})")


@dataclass(frozen=True)
class Persona:
    id: str
    name: str
    description: str
    backend: str
    model: str = ""  # Empty for the backend's default.
    temperature: float | None = None
    prompt: str = ""  # With includes and skills expanded.
    avatar: str = ""  # A name in the avatar store.
    avatar_url: str = ""
    warnings: tuple[str, ...] = ()
    effort: str = ""  # "low", "medium" or "high". Empty leaves it to the discussion.
    # If any, it uses only these of a discussion's tool servers.
    tool_servers: tuple[str, ...] = ()
    # What finds it again from any working folder: `collection/id`, a path, or `backend:model`.
    ref: str = field(default="", compare=False)


def is_model_ref(ref: str) -> bool:
    """Says whether this has the shape `BACKEND:MODEL`, whether or not the backend exists."""
    return bool(_MODEL_REF.fullmatch(ref))


def model_persona(ref: str) -> Persona | None:
    """Reads `BACKEND:MODEL`. The model may have colons of its own, or be left out."""
    match = _MODEL_REF.fullmatch(ref.strip())
    if not match or (backend := match[1].lower()) not in addresses(read_config()):
        return None
    ref, model = f"{backend}:{match[2]}", match[2]
    name = model or backend
    return Persona(ref, name, PLAIN_DESCRIPTION, backend, model, prompt=PLAIN_PROMPT, ref=ref)
