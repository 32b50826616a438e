import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sshda.runtime import memory, threads


@pytest.mark.parametrize(
    ("membership", "folder", "files"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        ("3:cpu:/\n2:memory:/job", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_a_container_limit_counts(membership, folder, files, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / folder).mkdir()
    for name, text in [(files[0], "1000\n"), (files[1], "700\n"), ("memory.stat", f"anon 1\n{files[2]} 50\n")]:
        (tmp_path / folder / name).write_text(text)
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    assert memory.available_memory() == 350


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 1000),
        ({"memory.current": "700"}, 300),
        ({"memory.current": "990", "memory.stat": "active_file 600\ninactive_file 90\nshmem 200"}, 700),
    ],
)
def test_a_container_may_lack_files_and_its_file_cache_is_free(files, free, tmp_path, monkeypatch):
    for name, text in (files | {"cgroup": "0::/", "memory.max": "1000"}).items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    assert memory.available_memory() == free


def test_a_users_blas_limit_is_never_raised():
    threads._blas()
    with threadpool_limits(1), threads.blas_threads(4):
        assert {pool["num_threads"] for pool in threads._blas().info()} <= {1}


def test_threads_follow_the_quota_and_the_scheduler(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [threads.thread_count(n_jobs) for n_jobs in (None, 3, -1, -2, -99)] == [8, 3, 8, 7, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert threads.thread_count(None) == 2
    with pytest.raises(ValueError, match="n_jobs"):
        threads.thread_count(0)


def test_overlapping_blas_limits_are_undone():
    first, second = threads.blas_threads(1), threads.blas_threads(3)
    threads._blas()
    before = threadpool_info()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None), second.__exit__(None, None, None)
    assert threadpool_info() == before


def test_sizes():
    assert [memory.parse_size(size) for size in (5, "2GiB", "1.5 MB", "3k")] == [5, 2**31, 1_500_000, 3000]
    with pytest.raises(ValueError, match="2GiB"):
        memory.parse_size("plenty")
