"""The connection to a scheduler."""

import logging
import math
import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from uuid import uuid4

from distributed import Client
from distributed.versions import VersionMismatchWarning

from gcade.cluster import ClusterError
from gcade.errors import InputError

CONNECT_S = 5.0
_RECOUNT_S = 1.0


class Cluster:
    """`tokens` are files that only a worker which shares the caller's folders can see."""

    def __init__(self, client: Any, tokens: tuple[str, ...]) -> None:
        self.client, self.tokens, self.address = client, tokens, str(client.scheduler.address)
        self._threads, self._counted = 0, -math.inf

    def threads(self) -> int:
        """How many all the workers have. Workers come and go."""
        if time.monotonic() - self._counted > _RECOUNT_S:
            with self.asking():
                self._threads, self._counted = sum(self.client.nthreads().values()), time.monotonic()
        return self._threads

    def submit(self, function: Callable[..., object], *arguments: object) -> Any:
        """Dask's future."""
        with self.asking(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, key=f"gcade-{uuid4().hex}")

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Round calls that need the scheduler."""
        try:
            if self.client.status != "running":
                raise ConnectionError
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ClusterError(
                f"The connection to the scheduler at {self.address} was lost. Start it again, and repeat the command."
            ) from error


@contextmanager
def connect(scheduler: object, written: Iterable[str | os.PathLike[str]]) -> Iterator[Cluster]:
    """A client that is given stays open."""
    with ExitStack() as stack:
        client = stack.enter_context(_own_client(scheduler)) if scheduler and isinstance(scheduler, str) else scheduler
        if not isinstance(client, Client) or client.asynchronous or client.status != "running":
            raise InputError(
                f"scheduler is {scheduler!r}; give an address such as tcp://head:8786, or a Dask Client that is open "
                "and not asynchronous."
            )
        tokens = []
        for folder in {_nearest_folder(Path(path).absolute()) for path in written}:
            try:
                tokens.append(stack.enter_context(NamedTemporaryFile(prefix=".gcade-", dir=folder)).name)
            except OSError as error:
                raise InputError(f"Cannot write in {folder}: {error.strerror or error}.") from error
        yield Cluster(client, tuple(tokens))


def _nearest_folder(path: Path) -> Path:
    return next(filter(os.path.isdir, (path, *path.parents)))


@contextmanager
def _own_client(address: str) -> Iterator[Any]:
    def dropped(record: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        # Where the program has not set up logging, Dask has added a handler that writes to the terminal.
        for handler in logging.getLogger("distributed").handlers:
            handler.addFilter(dropped)
            stack.callback(handler.removeFilter, dropped)
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client: Any = Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except Exception as error:  # Dask has no one kind for a bad address, a missing certificate and a silent host.
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {address}: {str(error).rstrip('.') or 'there is no answer'}. "
                "Give the address that the scheduler printed, such as tcp://head:8786."
            ) from error
        stack.callback(client.close)
        yield client
