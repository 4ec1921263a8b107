"""Ignoring one thread's warnings. `warnings.catch_warnings` would swap the filters of the whole process."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast


class _Thread(threading.local):
    silent = False


_thread = _Thread()


class _InSilentThreads(type):
    # No bytecode runs here, so no other thread can change the filters while a warning is on its way through them.
    __subclasscheck__ = staticmethod(partial(getattr, _thread, "silent"))


class _Unwanted(Warning, metaclass=_InSilentThreads):
    """Every warning counts as one of these in a silent thread, and none in any other."""


_FILTER = ("ignore", None, _Unwanted, None, 0)


@contextmanager
def silence() -> Iterator[None]:
    """Ignore what this thread is warned of. Other threads' warnings, and the filters afterwards, are as they were."""
    # `simplefilter` would not count nested uses, and would make warnings that were shown once show again.
    filters, before = cast(list[Any], warnings.filters), _thread.silent
    filters.insert(0, _FILTER)
    _thread.silent = True
    try:
        yield
    finally:
        _thread.silent = before
        with suppress(ValueError):  # another thread may have reset them
            filters.remove(_FILTER)
