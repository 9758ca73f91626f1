"""A worker process: runs jobs, queues stored deliveries, and recovers lost jobs."""

import fcntl
import logging
import multiprocessing
import os
import shutil
import signal
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import NoReturn

from triage_bot.forge.events import EVENT_JSON
from triage_bot.service.isolation import CappedSteps
from triage_bot.service.queue import Queue
from triage_bot.service.recovery import Recovery
from triage_bot.service.schedules import Schedules
from triage_bot.service.startup import start
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine
from triage_bot.storage.deliveries import mark_queued, open_inbox, waiting_deliveries
from triage_bot.storage.jobs import add_jobs
from triage_bot.storage.workers import beat

_TICK_SECONDS = 0.2
_SEARCH_SECONDS = 2  # between searches for lost jobs
_SECONDS_AFTER_ERROR = 1
_DELIVERIES_PER_TICK = 20

log = logging.getLogger(__name__)


def work(settings: Settings) -> NoReturn:
    """Runs until SIGTERM or SIGINT, or until the `serve` that started it is gone."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _frame: signals.append(received))
    parent = multiprocessing.parent_process()
    engine = start(settings)
    inbox = open_inbox(engine)
    name, scratch = _take_slot(settings.data_dir / "workers")
    lease = timedelta(seconds=settings.takeover_seconds)
    beat(engine, name, datetime.now(UTC) + lease)
    steps = CappedSteps(settings, engine, inbox, scratch)
    queue = Queue(name, steps, Schedules(settings, engine, inbox))
    queue.launch()
    recovery = Recovery(engine, queue)
    recovery.retry_now()  # the operator may have restarted us to mend an error's cause
    log.info("worker %s is ready", name)

    def heartbeat() -> None:
        beat(engine, name, datetime.now(UTC) + lease)
        recovery.take_over()

    seconds_between: dict[Callable[[], None], float] = {
        heartbeat: settings.takeover_seconds / 6,
        recovery.requeue_lost_jobs: _SEARCH_SECONDS,
        lambda: _queue_deliveries(engine, inbox, queue, recovery): 0,
    }
    due = dict.fromkeys(seconds_between, 0.0)
    while not signals and (parent is None or parent.is_alive()):
        for task, seconds in seconds_between.items():
            if time.monotonic() >= due[task]:
                pause = seconds if _succeeds(task) else _SECONDS_AFTER_ERROR
                due[task] = time.monotonic() + pause
        time.sleep(_TICK_SECONDS)

    # A build can take an hour, and every step can repeat, so hand jobs over rather than wait.
    try:
        queue.stop()
        beat(engine, name, datetime.now(UTC))
        log.info("worker %s has stopped", name)
    finally:
        os._exit(0)  # a plain exit would wait for the jobs' threads


def _succeeds(task: Callable[[], None]) -> bool:
    try:
        task()
    except Exception as error:  # the database will be back, and every task can repeat
        log.error("cannot look for work: %s", error)
        return False
    return True


def _take_slot(slots: Path) -> tuple[str, Path]:
    """A name that no living worker has and that a restart gets back, and an empty folder.

    DBOS resumes a job at start-up only under the name that began it.
    """
    for number in count():
        slot = slots / str(number)
        slot.mkdir(parents=True, exist_ok=True)
        lock = os.open(slot / "name", os.O_RDWR | os.O_CREAT, 0o600)  # held until we exit
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(lock)
    name = (slot / "name").read_text() or uuid.uuid4().hex
    os.write(lock, name.encode())
    scratch = slot / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(exist_ok=True)
    return name, scratch


def _queue_deliveries(engine: Engine, inbox: Engine, queue: Queue, recovery: Recovery) -> None:
    """An event is queued once however often this repeats, here or in another worker."""
    if waiting := waiting_deliveries(inbox, _DELIVERIES_PER_TICK):
        events = [EVENT_JSON.validate_json(text) for text in waiting.values()]
        keys = {event.key for event in events}
        add_jobs(engine, sorted(keys))
        for event in events:
            queue.add(event)
        recovery.retry_now(only=keys)  # these were delivered again
        mark_queued(inbox, sorted(waiting))
