"""Unexpected errors: a short message for the user, and the traceback in a file."""

from contextlib import suppress
from traceback import format_exception

from mullover.core.errors import MulloverError, StoreError
from mullover.core.result import Failure
from mullover.core.text import storable
from mullover.runtime.runs import RunFolder, home


def record_failure(error: BaseException, run_id: str | None = None) -> Failure:
    """Describe an error for the user. If it is unexpected, save its traceback and name the file."""
    failure = Failure.of(error)
    if not isinstance(error, MulloverError):
        with suppress(OSError, StoreError):  # a full disk must not hide the error itself
            file = (RunFolder.find(run_id).path if run_id else home()) / "traceback.txt"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(storable("".join(format_exception(error))), encoding="utf-8")
            message = storable(f"{failure.message} The traceback is in {file}.")
            return Failure(kind=failure.kind, message=message)
    return failure
