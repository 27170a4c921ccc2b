"""Where a model's files are, and what they say about it. Nothing here uses the network."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

from councillib.paths import real_path
from councillib.providers.contract import ProviderError

WEIGHTS = "model*.safetensors"
REQUIRED = ("config.json", "tokenizer.json", "tokenizer_config.json", WEIGHTS)
WANTED = (
    *REQUIRED,
    "chat_template.jinja",
    "generation_config.json",
    "model.safetensors.index.json",
    "special_tokens_map.json",
)
# A longer prompt takes minutes to read on a CPU, and gigabytes to remember.
MAX_CONTEXT_TOKENS = 4096


def names_folder(model: str) -> bool:
    return model.startswith((".", "~")) or Path(model).is_absolute() or Path(model).is_dir()


def find(model: str) -> Path | None:
    """The folder that holds the whole model, if there is one on this machine."""
    folder = real_path(model) if names_folder(model) else _snapshot(model)
    return folder if folder and not missing_from(folder) else None


def missing_from(folder: Path) -> list[str]:
    return [pattern for pattern in REQUIRED if not any(folder.glob(pattern))]


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for pattern in WANTED for file in folder.glob(pattern))


def context_tokens(folder: Path) -> int:
    config = folder / "config.json"
    try:
        declared = json.loads(config.read_bytes()).get("max_position_embeddings")
        return min(declared or MAX_CONTEXT_TOKENS, MAX_CONTEXT_TOKENS)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise ProviderError(
            "rejected", f"{config} cannot be read ({error}). Copy the model again."
        ) from error


def compressed_copy(folder: Path) -> Path:
    """Where the 4-bit copy of these very weights belongs, whether or not it has been made."""
    from huggingface_hub import constants

    times = sorted(file.stat().st_mtime_ns for pattern in WANTED for file in folder.glob(pattern))
    edition = _digest(f"{times} {version('mistralrs')}")
    return Path(constants.HF_ASSETS_CACHE, "council", _digest(str(folder)), edition)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _snapshot(model: str) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, allow_patterns=list(WANTED), local_files_only=True))
    except (OSError, ValueError):
        return None
