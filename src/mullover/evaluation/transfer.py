"""Packing a stored run into bytes and back, so that a cluster needs no shared disk."""

import io
import tarfile

from mullover.core.errors import StoreError
from mullover.runtime.runs import RunFolder
from mullover.workspace.worktree import remove


def pack(folder: RunFolder) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path in folder.path.iterdir():
            if path.name != "scratch":
                archive.add(path, path.name)
    return packed.getvalue()


def unpack(packed: bytes, folder: RunFolder) -> None:
    """Extract a packed run, and replace `folder` only once that has succeeded."""
    staging = folder.path.with_name(f".{folder.id}")
    try:
        remove(staging)
        staging.mkdir(mode=0o700)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(staging, filter="data")
        remove(folder.path)
        staging.rename(folder.path)
    except OSError as error:
        raise StoreError(
            f"Cannot store {folder.path}: {error.strerror}. Check the disk's free space."
        ) from None
