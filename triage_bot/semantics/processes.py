"""Spreads pure work over processes that never outlive their caller."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def mapped(work: Callable[[T], R], items: Sequence[T], processes: int) -> Iterator[Iterator[R]]:
    """Gives the results in order. Leaving the block with an exception ends the work at once."""
    processes = min(processes, len(items))
    if processes < 2 or multiprocessing.current_process().daemon:  # a daemon may have no children
        yield map(work, items)
        return
    # The caller has threads, which fork does not go with.
    context = multiprocessing.get_context("spawn")
    watched, held = context.Pipe(duplex=False)
    with watched, held, ExitStack() as stack:
        try:
            with _safe_path():
                pool = ProcessPoolExecutor(processes, context, _follow, (watched,))
                results = stack.enter_context(pool).map(work, items)
            yield results
        except BaseException:
            held.close()
            raise


@contextmanager
def _safe_path() -> Iterator[None]:
    """A new process starts as `python -c`, which would import modules from the current folder.
    That may be a pull request's checkout."""
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("PYTHONSAFEPATH", None)


def _follow(watched: Connection) -> None:
    """Ends this process as soon as the parent closes the pipe, or dies."""

    def end() -> None:
        wait([watched])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end, daemon=True).start()
