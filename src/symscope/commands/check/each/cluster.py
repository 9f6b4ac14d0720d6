"""A Dask cluster as an executor."""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib import import_module

from symscope.errors import Error


@contextmanager
def connected(address: str) -> Iterator[tuple[Executor, int]]:
    """The executor, and how many threads its workers have now."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise Error("--scheduler needs Dask: pip install 'symscope[dask]'") from None
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise Error(f"--scheduler {address}: {error}") from None
    with client, warnings.catch_warnings():
        # A wheel goes with its task, so that it outlives the death of a worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        yield client.get_executor(pure=False), sum(client.nthreads().values())
