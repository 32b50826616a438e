"""How much memory is free, and refusing work that needs more."""

import re
from collections.abc import Iterator
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


def available_memory() -> int:
    """Bytes that can still be allocated without swapping or passing a container's limit."""
    import psutil

    return min([psutil.virtual_memory().available, *_container_headroom()])


def require_memory(needed: float, what: str, advice: str, budget: int | None = None) -> None:
    """Raise `MemoryError` now if `what` needs more bytes than `budget`, by default all that is available."""
    if budget is None and needed < 2**24:  # not worth asking the system
        return
    budget = available_memory() if budget is None else budget
    if needed > budget:
        raise MemoryError(f"{what} needs about {size_text(needed)}, but {size_text(budget)} is available. {advice}")


def parse_size(size: float | str) -> int:
    """Bytes, from a number or from text such as "2GiB" or "500 MB"."""
    if not isinstance(size, str):
        return int(size)
    match = re.fullmatch(r"(\d+\.?\d*) *([kmgt]i?|)b?", size.strip().lower())
    if not match:
        raise ValueError(f"max_memory must be a number of bytes or a size such as '2GiB', not {size!r}.")
    return int(float(match[1]) * _UNITS[match[2]])


def size_text(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


def _container_headroom() -> Iterator[int]:
    """What each enclosing control group, of either version, still allows. Its file cache can be reclaimed."""
    layouts = {
        "": ("memory.max", "memory.current", ""),
        "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    }
    for line in _text(_MEMBERSHIP).splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in layouts:
            continue
        limit_file, usage_file, prefix = layouts[controller]
        group = Path(path.lstrip("/"))
        for folder in (_CGROUP / controller / level for level in (group, *group.parents)):
            if (limit := _text(folder / limit_file)).isdigit():
                statistics = dict(row.split() for row in _text(folder / "memory.stat").splitlines())
                cache = sum(int(statistics.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
                yield max(0, int(limit) - max(0, int(_text(folder / usage_file) or 0) - cache))


def _text(path: Path) -> str:
    """Empty if the file is absent or closed to us, as some are in a sandbox such as gVisor."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""
