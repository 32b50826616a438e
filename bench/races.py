"""Timing calls beside their peers."""

import argparse
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from bench.measure import best_seconds

Call = Callable[[], Any]


class Race(NamedTuple):
    name: str
    ours: Call
    peer_name: str
    peer: Call


def python(*arguments: object) -> Call:
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def run_races(description: str, groups: Sequence[Callable[[], Iterator[Race]]]) -> None:
    """Run the groups that the command line names, and print their races, the worst first."""
    by_name = {group.__name__: group for group in groups}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("groups", nargs="*", help="by default all")
    parser.add_argument("--busy", action="store_true", help="with another process holding a core")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    hog = subprocess.Popen([sys.executable, "-c", "while True: pass"]) if arguments.busy else None
    try:
        races = (race for name in arguments.groups or by_name for race in by_name[name]())
        results = [
            (best_seconds(race.peer, 0.3), best_seconds(race.ours, 0.3), race.name, race.peer_name) for race in races
        ]
    finally:
        if hog:
            hog.kill()
    print("| path | ms | peer | its ms | ratio |\n|---|---|---|---|---|")
    for peer, ours, name, peer_name in sorted(results, key=lambda result: result[0] / result[1]):
        print(f"| {name} | {1e3 * ours:,.2f} | {peer_name} | {1e3 * peer:,.2f} | {peer / ours:.2f}× |")
