"""Downloads from Hugging Face into its standard cache. Slow to import."""

import hashlib
import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, BinaryIO, cast

import httpx2
from filelock import FileLock
from huggingface_hub import HfApi, RepoFile, constants, hf_hub_url, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers, disable_progress_bars  # type: ignore[attr-defined]

from councillib.errors import CouncilError
from councillib.providers.local.files import REQUIRED, WANTED
from councillib.providers.local.memory import GB

# The 4-bit copy that the first run makes is about this share of the download.
COMPRESSED_SHARE = 0.3


def listing(model: str) -> list[RepoFile]:
    with _explained(model):
        # Fails at once without a connection, where the listing would retry for half a minute.
        HfApi().model_info(model, timeout=15)
        entries = list(HfApi().list_repo_tree(model))
    files = [entry for entry in entries if isinstance(entry, RepoFile)]
    for pattern in REQUIRED:
        if not any(fnmatch(file.path, pattern) for file in files):
            raise CouncilError(
                f"{model} has no {pattern}. Choose a chat model with safetensors weights."
            )
    return [file for file in files if any(fnmatch(file.path, pattern) for pattern in WANTED)]


def download(model: str, on_progress: Callable[[int, int], None]) -> None:
    files = listing(model)
    total = sum(file.size for file in files)
    blobs = Path(
        constants.HF_HUB_CACHE, repo_folder_name(repo_id=model, repo_type="model"), "blobs"
    )
    large = {blobs / file.lfs.sha256: file for file in files if file.lfs}

    def report() -> None:
        on_progress(sum(map(_bytes_held, large)), total)

    with _explained(model), disable_progress_bars():
        blobs.mkdir(parents=True, exist_ok=True)
        with FileLock(blobs.with_name("council.lock")):
            _check_disk(blobs, total * (1 + COMPRESSED_SHARE) - sum(map(_bytes_held, large)))
            report()
            for blob, file in large.items():
                if not blob.exists():
                    _fetch(hf_hub_url(model, file.path), blob, file.size, report)
            snapshot_download(model, allow_patterns=list(WANTED))
    on_progress(total, total)


class _ReportingFile(io.FileIO):
    def __init__(self, path: Path, report: Callable[[], None]) -> None:
        super().__init__(path, "ab")
        self.report = report

    def write(self, data: Any) -> int:
        written = super().write(data)
        self.report()
        return written


def _fetch(url: str, blob: Path, size: int, report: Callable[[], None]) -> None:
    """The hub's client discards a partial file, so large ones are put in its cache from here."""
    partial = blob.with_suffix(".partial")
    with io.BufferedWriter(_ReportingFile(partial, report)) as file:
        http_get(
            url,
            cast(BinaryIO, file),
            resume_size=file.tell(),
            headers=build_hf_headers(),
            expected_size=size,
        )
    with partial.open("rb") as fetched:
        intact = hashlib.file_digest(fetched, "sha256").hexdigest() == blob.name
    if not intact:
        partial.unlink()
        raise CouncilError("The model was damaged on its way here. Download it again.")
    partial.replace(blob)


def _bytes_held(blob: Path) -> int:
    paths = (blob, blob.with_suffix(".partial"))
    return next((path.stat().st_size for path in paths if path.exists()), 0)


def _check_disk(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise CouncilError(
            f"The model needs {needed / GB:.1f} GB of disk space in {constants.HF_HUB_CACHE}, "
            f"and {free / GB:.1f} GB is free. Make room, or set HF_HOME to a larger disk."
        )


@contextmanager
def _explained(model: str) -> Iterator[None]:
    unknown = CouncilError(
        f"“{model}” is neither a folder nor a model that Hugging Face offers you. "
        "Check the name; a private or gated model also needs HF_TOKEN."
    )
    try:
        yield
    except HFValidationError as error:
        raise unknown from error
    except (httpx2.HTTPError, ConnectionError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise unknown from error
        raise CouncilError(
            f"Hugging Face could not be reached for {model} ({type(error).__name__}). Check the "
            "connection and try again: the download carries on where it stopped."
        ) from error
    except OSError as error:
        raise CouncilError(
            f"{model} could not be saved in {constants.HF_HUB_CACHE}: {error}. "
            "Try again, or set HF_HOME to another folder."
        ) from error
