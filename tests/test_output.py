import errno
import os
import signal
import subprocess
import sys

import pytest

from sshda.runtime.output import atomic_write, spreadsheet_text


def test_an_interrupted_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("old")

    def write():
        with atomic_write(path) as file:
            file.write("new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("labels.csv", "old")]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with atomic_write(tmp_path / "link") as file:
        file.write("é\r\n")
    assert (tmp_path / "real").read_bytes() == "é\r\n".encode()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent does not exist"), atomic_write(tmp_path / "absent" / "file"):
        pass


def test_a_failed_write_names_the_users_file(tmp_path):
    with pytest.raises(OSError, match=r"full: .*labels\.csv'$"), atomic_write(tmp_path / "labels.csv"):
        raise OSError(errno.ENOSPC, "full")


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "kept").touch(0o400)
    if os.access(path, os.W_OK):
        pytest.skip("this user may write to any file")
    with pytest.raises(PermissionError, match="kept"), atomic_write(path):
        pass


def test_formulas_become_text_and_nothing_else_changes():
    for formula in ("=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1"):
        assert spreadsheet_text(formula) == f"'{formula}"
    for plain in ("cat", "", "-2", "+1.5e3", "a=b", "01"):
        assert spreadsheet_text(plain) == plain


@pytest.mark.skipif(sys.platform == "win32", reason="no process can handle it there")
def test_sigterm_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "file").write_text("old")
    code = """
import signal
from sshda.runtime.output import atomic_write
with atomic_write("file") as file:
    file.write("new")
    signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGTERM
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}
