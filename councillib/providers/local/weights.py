"""Whether a model can run here, and getting it. A model is a hub id or a folder."""

from collections.abc import Callable
from importlib.util import find_spec

from councillib.errors import CouncilError
from councillib.paths import typed_path
from councillib.providers.local import files, memory
from councillib.providers.local.memory import GB

# So that the default can be offered, with its size, before anything touches the network.
KNOWN_SIZES = {"HuggingFaceTB/SmolLM2-1.7B-Instruct": 3_424_887_967}


def is_downloaded(model: str) -> bool:
    return files.find(model) is not None


def download_size(model: str) -> int:
    """The whole model in bytes, however much of it is already here."""
    if folder := files.find(model):
        return files.size_of(folder)
    _refuse_folder(model)
    if model in KNOWN_SIZES:
        return KNOWN_SIZES[model]
    from councillib.providers.local import hub

    return sum(file.size for file in hub.listing(model))


def download(model: str, on_progress: Callable[[int, int], None]) -> None:
    """Reports bytes done and in all, on this thread. Raising from `on_progress` stops it."""
    if folder := files.find(model):
        size = files.size_of(folder)
        on_progress(size, size)
        return
    _refuse_folder(model)
    from councillib.providers.local import hub

    hub.download(model, on_progress)


def check_can_run(model: str) -> None:
    if find_spec("mistralrs") is None:
        raise CouncilError(
            "The built-in model needs the mistralrs package, which is not installed and has no "
            "build for Intel Macs. Use Ollama or add a provider's key instead."
        )
    need, have = memory.needed(download_size(model)), memory.available()
    if have < need:
        raise CouncilError(
            f"{model} needs {need / GB:.1f} GB of memory, and {have / GB:.1f} GB is available. "
            "Close other programs, raise the container's limit, or add a provider's key instead."
        )


def _refuse_folder(model: str) -> None:
    """For a model that was not found: a folder cannot be completed by downloading."""
    if not files.names_folder(model):
        return
    folder = typed_path(model)
    fault = "is not a folder"
    if folder.is_dir():
        fault = f"has no {', '.join(files.missing_from(folder))}"
    raise CouncilError(
        f"{folder} {fault}. Name the folder of a chat model with safetensors weights, or a hub id."
    )
