"""`triage-bot serve`: the webhook and the pages, with one worker beside them."""

import asyncio
import logging
import multiprocessing
import os
import signal

from aiohttp import web

from triage_bot.errors import TriageError
from triage_bot.service.health import Health
from triage_bot.service.metrics import Metrics
from triage_bot.service.pages import Pages
from triage_bot.service.webhook import MAX_PAYLOAD_BYTES, Webhook
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine
from triage_bot.storage.deliveries import open_inbox

_STOP_SECONDS = 5

log = logging.getLogger(__name__)


def make_app(settings: Settings, engine: Engine) -> web.Application:
    inbox = open_inbox(engine)
    metrics = Metrics(engine, inbox)
    # The signature is over the bytes as sent, and must be checked before anything inflates them.
    app = web.Application(
        client_max_size=MAX_PAYLOAD_BYTES, handler_args={"auto_decompress": False}
    )
    app.router.add_post("/webhook", Webhook(settings, inbox, metrics).receive)
    app.add_routes(Health(engine, inbox, metrics).routes())
    app.add_routes(Pages(settings, engine).routes())
    return app


async def serve(settings: Settings, engine: Engine, host: str, port: int) -> None:
    """Runs until SIGTERM or SIGINT."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    runner = web.AppRunner(
        make_app(settings, engine), access_log=None, shutdown_timeout=_STOP_SECONDS
    )
    await runner.setup()
    await web.TCPSite(runner, host, port).start()
    log.info("listening on %s port %s", *runner.addresses[0][:2])

    # A process, not a thread: a job that reads 170,000 results would hold up every answer.
    worker = multiprocessing.get_context("spawn").Process(target=_work, args=[settings])
    worker.start()
    loop.add_reader(worker.sentinel, stop.set)
    await stop.wait()
    loop.remove_reader(worker.sentinel)

    await runner.cleanup()
    worker.terminate()
    worker.join()
    # SIGTERM is its exit code only if it was still starting.
    if worker.exitcode not in (0, -signal.SIGTERM):
        raise TriageError(f"the worker ended with exit code {worker.exitcode}")


def _work(settings: Settings) -> None:
    from triage_bot.service.worker import work

    os.nice(10)  # on a small machine, answering GitHub in time comes first
    work(settings)
