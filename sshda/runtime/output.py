"""Writing files that are whole or absent, and that a spreadsheet will not run."""

import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")  # how one begins
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, binary: bool = False) -> Iterator[IO[Any]]:
    """A file that replaces `path` once the block ends without error. Text is UTF-8, with newlines as written.

    A link is followed, and a file that is replaced keeps its permissions. A pipe or device is written directly.
    """
    kind = "b" if binary else "t"
    options: dict[str, Any] = {} if binary else {"encoding": "utf-8", "newline": ""}
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "w" + kind, **options) as file:
            yield file
        return

    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {final.parent} does not exist.")
    draft = final.with_name(f".{final.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        with _removed_if_terminated(draft), open(draft, "x" + kind, **options) as file:
            if final.exists():
                final.open("ab").close()  # renaming alone would replace a read-only file
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            draft.replace(final)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _removed_if_terminated(draft: Path) -> Iterator[None]:
    """These signals end Python without running its `finally` blocks. A program's own handlers are left alone."""

    def end(number: int, _: Any) -> None:
        with suppress(OSError):
            draft.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def spreadsheet_text(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet would take it for a formula. Signed numbers stay as they are."""
    return f"'{cell}" if FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
