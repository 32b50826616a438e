"""KHDA's targets at scale, each fit in a fresh process: `pytest bench/test_large.py -s`. It takes some minutes."""

import numpy as np

from bench.scaling import run_apart


def measured(method, rows, **parameters):
    point, labels = run_apart(method, {"target_rows": rows}, **parameters)
    figures = f"{point.seconds:.2f} s | {point.mib:,.0f} MiB | {point.accuracy:.1f}"
    print(f"\n| {rows:,} | {method} {parameters or ''} | {figures} |", end="")
    return point, labels


def test_memory_at_10_000_rows():
    assert measured("KHDA", 10_000)[0].mib < 1.5 * 4 * 10_000**2 / 2**20


def test_20_000_rows_exact():
    (ours, labels), (peer, expected) = measured("KHDA", 20_000), measured("KHDA in NumPy", 20_000)
    print(f" {np.mean(labels == expected):.2%} the same", end="")
    assert np.mean(labels == expected) >= 0.99
    assert peer.seconds >= 10 * ours.seconds
    assert ours.mib < 2048


def test_60_000_rows_exact_in_2_gib():
    assert measured("KHDA cg", 60_000, max_memory="2GiB")[0].mib < 2048


def test_200_000_rows():
    ours, peer = measured("KHDA", 200_000)[0], measured("LabelSpreading", 200_000)[0]
    assert peer.seconds >= 3 * ours.seconds
    assert ours.accuracy >= peer.accuracy
    assert ours.mib < 3072


def test_a_million_rows():
    small, large = measured("KHDA", 100_000)[0], measured("KHDA", 1_000_000)[0]
    assert large.seconds <= 15 * small.seconds
    assert large.mib < 8192
