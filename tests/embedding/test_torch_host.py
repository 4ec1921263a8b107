from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

torch = pytest.importorskip("torch")


@pytest.mark.slow
def test_a_child_may_import_gcade_after_its_parent_used_torchs_threads(host):
    assert "hung" not in host("late")


def test_overlapping_calls_leave_the_count_that_new_threads_start_with():
    from gcade.nets.runtime import using_threads

    def in_a_new_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(torch.get_num_threads).result()

    before, calls = in_a_new_thread(), [ExitStack(), ExitStack()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for thread, call in zip((first, second), calls, strict=True):
            thread.submit(call.enter_context, using_threads(before + 1)).result()
        for thread, call in zip((first, second), calls, strict=True):
            thread.submit(call.close).result()
    assert in_a_new_thread() == before
