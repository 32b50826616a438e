"""Public files, each pinned by its commit and its SHA-256 in `files.csv`, and kept in a cache."""

import csv
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from sshda.lazy import optional_import

_HOST = "https://raw.githubusercontent.com"


class Pin(NamedTuple):
    repository: str
    commit: str
    path: str
    sha256: str


@cache
def pins() -> dict[str, Pin]:
    _, *rows = csv.reader(Path(__file__).with_name("files.csv").read_text("utf-8").splitlines())
    return {name: Pin(*fields) for name, *fields in rows}


def cache_folder(folder: str | os.PathLike[str] | None = None) -> Path:
    """`folder`, else the environment's SSHDA_CACHE, else the system's folder for the user's caches."""
    chosen = folder or os.environ.get("SSHDA_CACHE") or optional_import("pooch", "data").os_cache("sshda")
    return Path(chosen).expanduser()


def download(name: str, folder: str | os.PathLike[str] | None = None) -> Path:
    """The file of this name in the cache. It is fetched if it is absent or its hash is wrong, and only kept if right.

    SSHDA_MIRROR names a mirror, which serves each file under `<owner>/<repository>/<commit>/<path>`.
    """
    pooch, pin = optional_import("pooch", "data"), pins()[name]
    host = (os.environ.get("SSHDA_MIRROR") or _HOST).rstrip("/")
    url = f"{host}/{pin.repository}/{pin.commit}/{quote(pin.path)}"
    file = cache_folder(folder) / f"{name}{Path(pin.path).suffix}"
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(url, f"sha256:{pin.sha256}", file.name, file.parent)
    except ValueError as error:
        raise OSError(f"{url} is not the file that sshda pins, so it was not kept. {error}") from error
    except OSError as error:
        raise OSError(
            f"{url} could not be downloaded ({error}). Try again, or fetch it elsewhere and save it as {file}."
        ) from error
    return file
