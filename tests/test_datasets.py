"""Every download here is from a server that the test starts on loopback."""

import hashlib
import io
import os
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from sshda import compare
from sshda.datasets import catalogue, download, features, fetch_task, frames, list_tasks, make_task

pytest.importorskip("pooch")
REAL_PINS = download.pins()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(unquote(self.path))
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write((body or b"")[: self.server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    """Serves made-up files in the layout of one task's, under pins that fit them."""
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    views, file = np.empty(3, object), io.BytesIO()
    views[:] = [y[:, None] + rng.normal(size=(60, width)) for width in (4, 5, 6)]
    savemat(file, {"X": views, "y": y[:, None] + 1})
    pin = REAL_PINS["leaves100"]._replace(path="a b+/leaves.mat", sha256=hashlib.sha256(file.getvalue()).hexdigest())

    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files = {f"/{pin.repository}/{pin.commit}/{pin.path}": file.getvalue()}
        server.requests, server.cut, server.views = [], None, views
        monkeypatch.setattr(download, "pins", lambda: REAL_PINS | {"leaves100": pin})
        monkeypatch.setenv("SSHDA_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("SSHDA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def no_network(monkeypatch):
    """Call it to name as the mirror a port that is held, but on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield lambda: monkeypatch.setenv("SSHDA_MIRROR", f"http://127.0.0.1:{held.getsockname()[1]}")


def test_a_task_is_downloaded_once_and_then_needs_no_network(mirror, no_network):
    task = fetch_task("leaves")
    np.testing.assert_array_equal(task.X, mirror.views[0].astype(np.float32))
    np.testing.assert_array_equal(task.source.X, mirror.views[2].astype(np.float32))
    assert (task.y.tolist(), task.paired, len(mirror.requests)) == ([0, 1, 2] * 20, True, 1)
    no_network()
    assert "Mallah" in compare([fetch_task("leaves")], methods="nn1", shots=1, trials=1).inputs[0]


@pytest.mark.parametrize("fault", ["wrong hash", "broken transfer", "missing", "no network"])
def test_a_failed_download_names_the_file_and_keeps_nothing(fault, mirror, no_network, tmp_path, monkeypatch):
    files, address = dict(mirror.files), os.environ["SSHDA_MIRROR"]
    mirror.files = {path: body + b"\0" * (fault == "wrong hash") for path, body in files.items() if fault != "missing"}
    mirror.cut = 100 if fault == "broken transfer" else None
    if fault == "no network":
        no_network()
    with pytest.raises(OSError, match="leaves.mat " + ("is not the file" if fault == "wrong hash" else "could not be")):
        fetch_task("leaves", cache=tmp_path / "own")
    assert not list((tmp_path / "own").iterdir())

    mirror.files, mirror.cut = files, None
    monkeypatch.setenv("SSHDA_MIRROR", address)
    assert fetch_task("leaves", cache=tmp_path / "own").X.shape == (60, 4)


def test_a_damaged_copy_is_fetched_again(mirror, tmp_path):
    fetch_task("leaves")
    (tmp_path / "cache" / "leaves100.mat").write_bytes(b"damaged")
    assert (fetch_task("leaves").X.shape, len(mirror.requests)) == ((60, 4), 2)


def test_the_catalogue_is_whole_and_pinned(mirror):
    assert [len(list_tasks(group)) for group in ("suite", "tables", None)] == [13, 12, 25]
    for entry in catalogue._TASKS.values():
        assert {f"{entry.data}/{entry.source}", f"{entry.data}/{entry.target}"} <= catalogue.DOMAINS.keys()
    assert all(re.fullmatch("[0-9a-f]{40} [0-9a-f]{64}", f"{pin.commit} {pin.sha256}") for pin in REAL_PINS.values())
    with pytest.raises(ValueError, match="Choose from surf>decaf"):
        fetch_task("hearts")
    with pytest.raises(ValueError, match="suite, tables"):
        list_tasks("table")
    assert not mirror.requests


def test_synthetic_tasks_are_seeded():
    first, again, other = (make_task(50, 20, 8, 5, source_features=3, random_state=seed) for seed in (0, 0, 1))
    assert (first.X == again.X).all()
    assert (first.X != other.X).any()
    assert (first.source.X.shape, np.bincount(first.y + 1).tolist()) == ((20, 3), [35, 3, 3, 3, 3, 3])


REAL_CACHE = os.path.abspath(os.environ["SSHDA_CACHE"]) if os.environ.get("SSHDA_CACHE") else None
OTHER_SAMPLES = ("income/census_kdd", "nsl_kdd/test")


@pytest.mark.skipif(not REAL_CACHE, reason="SSHDA_CACHE does not name a folder that holds the public files")
@pytest.mark.parametrize("name", catalogue.DOMAINS)
def test_each_conversion_gives_the_reference_data(name, data, monkeypatch):
    monkeypatch.setattr(download, "pins", lambda: REAL_PINS)
    if name in OTHER_SAMPLES:  # whose rows are looked for in the whole table
        monkeypatch.setitem(frames._domain.__kwdefaults__, "most_rows", 10**6)
    X, y = catalogue.DOMAINS[name](lambda file: download.download(file, REAL_CACHE))
    if name in features.DOMAINS:
        with np.load(data / f"{name}.npz") as expected:
            np.testing.assert_array_equal(X, expected["X"])
            np.testing.assert_array_equal(y, expected["y"])
        return
    table, expected = X.assign(label=y), pd.read_csv(data / "tables" / f"{name}.csv.gz")
    if name in OTHER_SAMPLES:
        assert list(table) == list(expected)
        assert len(expected.merge(table.drop_duplicates())) == len(expected)
    else:
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=6e-3 * name.startswith("pancreas"))
