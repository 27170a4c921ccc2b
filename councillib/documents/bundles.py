"""Uploads packed as one tar file, since a form keeps no file's folders and takes only 100 files."""

import io
import tarfile
from collections.abc import Sequence
from itertools import islice
from typing import IO, Any

from councillib.documents import limits
from councillib.documents.files import FolderUpload, Upload
from councillib.errors import CouncilError

# The owner of a file that was found in a folder. A PAX header would double a small file's size.
IN_FOLDER = "council-folder"


def pack(uploads: Sequence[Upload]) -> bytes:
    """The same uploads always give the same bytes."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", encoding="utf-8") as bundle:
        for upload in uploads:
            name, content = upload
            stream = io.BytesIO(content) if isinstance(content, bytes) else content
            member = tarfile.TarInfo(name)
            member.size = stream.seek(0, io.SEEK_END)
            member.uname = IN_FOLDER if isinstance(upload, FolderUpload) else ""
            stream.seek(0)
            bundle.addfile(member, stream)
    if packed.tell() > limits.MAX_UPLOAD_BYTES:
        raise limits.too_much(f"{limits.MAX_UPLOAD_BYTES // limits.MB} MB")
    return packed.getvalue()


def unpack(packed: IO[Any]) -> list[Upload]:
    """Gives views of the open file. Nothing is written, and only plain files count."""
    size = packed.seek(0, io.SEEK_END)
    packed.seek(0)
    try:
        bundle = tarfile.open(fileobj=packed, mode="r:", encoding="utf-8")  # noqa: SIM115
        members = list(islice(bundle, limits.MAX_FILES + 1))
    except (tarfile.TarError, ValueError, OverflowError, RecursionError, OSError) as error:
        raise _broken() from error
    limits.check_count(len(members))
    uploads: list[Upload] = []
    for member in filter(tarfile.TarInfo.isreg, members):
        is_whole = not member.issparse() and 0 <= member.size <= size - member.offset_data
        if not is_whole or not (view := bundle.extractfile(member)):
            raise _broken()
        # A view has a large buffer, which thousands of small files must not each hold.
        content = view.read() if member.size < io.DEFAULT_BUFFER_SIZE else view
        is_found = member.uname == IN_FOLDER
        uploads.append(FolderUpload(member.name, content) if is_found else (member.name, content))
    return uploads


def _broken() -> CouncilError:
    return CouncilError("The bundle is not a whole tar file. Pack it again, with no compression.")
