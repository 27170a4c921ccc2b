"""Asks before the built-in model is used, and fetches it."""

from councillib.commands import CouncilCommand
from councillib.errors import CouncilError
from councillib.providers.local import weights
from councillib.providers.local.memory import GB
from discussions.models import Seat
from discussions.transcript.phrases import BETTER_MODELS


def get_ready(model: str, command: CouncilCommand, *, agreed: bool) -> None:
    weights.check_can_run(model)
    here = weights.is_downloaded(model)
    size = f"{weights.download_size(model) / GB:.1f} GB"
    source = (
        "It is already downloaded." if here else f"This downloads {size} from Hugging Face, once."
    )
    command.warn(
        f"Using the built-in model {model} on this computer. {source}\n"
        f"It is small and slow, and a hosted model is far better: {BETTER_MODELS}."
    )
    used_before = here and Seat.objects.filter(backend="local", model=model).exists()
    if not (agreed or used_before or command.confirm("Go on with the built-in model?")):
        raise CouncilError(
            f"Nothing was started. Add --yes to use the built-in model, or {BETTER_MODELS}."
        )
    if not here:
        _download(model)


def _download(model: str) -> None:
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    with progress.Progress("Downloading", *columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("")
        weights.download(model, lambda done, total: bar.update(task, completed=done, total=total))
