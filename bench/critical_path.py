"""Runs a command one piece at a time, and works out from those times how long 32 cores would take.

Pieces that could run side by side count as the longest of them, or as their sum over the cores
where that is more. Python's work in the main process cannot be shared, so it is a second bound.
"""

import json
import sys
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from triage_bot.cli.main import main
from triage_bot.sandbox.workers import Workers
from triage_bot.semantics.tasks import Task

CORES = 32


class Clock:
    saved = 0.0  # the seconds so far that other cores would have taken over
    tasks = 0.0  # CPU seconds of the behaviour check's tasks, which get processes of their own


def side_by_side(workers, function, items, prepare=None):
    vars(workers._local).setdefault("workers", {})
    results, paths, before, started = [], [0.0], Clock.saved, time.perf_counter()
    for item in items:
        start = time.perf_counter() - Clock.saved
        results.append(function(item))
        paths.append(time.perf_counter() - Clock.saved - start)
    work = time.perf_counter() - started
    Clock.saved = before + work - max(*paths, work / CORES)
    return iter(results)


def at_once(workers, function, rank):
    """With cores to spare, a test's behaviour check follows its fix."""
    future = Future()
    future.set_result(function())
    return future


def counted(task, executor, do=Task.do):
    started = time.process_time()
    results = do(task, executor)
    Clock.tasks += time.process_time() - started
    return results


if __name__ == "__main__":
    Workers.map, Workers.later, Task.do = side_by_side, at_once, counted
    output, start_up, started = Path(sys.argv.pop(1)), time.process_time(), time.perf_counter()
    sys.argv.append(f"-j{CORES}")
    with suppress(SystemExit):
        main()
    work = start_up + time.perf_counter() - started
    output.write_text(json.dumps([work, work - Clock.saved, time.process_time() - Clock.tasks]))
