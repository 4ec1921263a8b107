import os

import pytest

from gcade import parallel

V1 = {"cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/job/step", {"job/step/cpu.max": "200000 100000", "job/cpu.max": "800000 100000"}, 2),
        ("0::/job/step", {"job/step/cpu.max": "max 100000", "job/cpu.max": "400000 100000"}, 4),
        ("0::/job", {"other/cpu.max": "100000 100000"}, 16),
        ("3:cpu,cpuacct:/docker/1f", V1 | {"cpu/cpu.cfs_quota_us": "50000"}, 1),
        ("3:cpu,cpuacct:/", V1 | {"cpu/cpu.cfs_quota_us": "-1"}, 16),
        ("4:cpuset:/\n3:cpu:/a\n0::/", {"cpu/a/cpu.cfs_quota_us": "5000", "cpu/a/cpu.cfs_period_us": "1000"}, 5),
    ],
)
def test_the_tightest_quota_over_the_process_bounds_its_threads(tmp_path, monkeypatch, membership, files, threads):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": membership}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(parallel, "Path", lambda path: tmp_path / path.lstrip("/"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert parallel.thread_count() == threads
