import logging
from contextlib import contextmanager

import pytest

from gcade.phantoms import write_dataset


@contextmanager
def local_cluster(folder, workers):
    """A scheduler and workers of one thread on loopback. A worker that dies is started again."""
    import dask
    import distributed

    # A task may outlive one worker. Dask's default of three would only make the tests slower.
    # Its profiler can deadlock a worker on Python 3.11 (CPython's issue 106883).
    with dask.config.set({"distributed.scheduler.allowed-failures": 1, "distributed.worker.profile.enabled": False}):
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(folder),
            silence_logs=logging.CRITICAL,
        )
        with cluster:
            yield cluster


@pytest.fixture(scope="module")
def shared_client(tmp_path_factory):
    from distributed import Client

    with local_cluster(tmp_path_factory.mktemp("dask"), 2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(shared_client):
    shared_client.wait_for_workers(2, timeout=120)
    return shared_client


@pytest.fixture
def empty_cluster(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("dask"), 0) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("cluster") / "cases", "chest", 6, seed=0, size=0.4)
