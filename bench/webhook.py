"""2,000 deliveries, 50 at a time, while a job runs: none may be lost, and 99% take under 250 ms.

The job reads a report of 171,000 tests and then keeps a core busy in its build. Each delivery is
another run, so the worker also gets 2,000 more jobs. After the last answer the service gets
`kill -9`, and a new one must finish them all. The baseline only reads each body and answers.
"""

import asyncio
import json
import multiprocessing
import socket
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import aiohttp
from aiohttp import web

from tests.fake_github.fixtures import STALE, TEST, xunit
from tests.fake_github.github import FakeGitHub, sign
from tests.fake_github.service import Service, environment, eventually

DELIVERIES, AT_A_TIME, TARGET_MS = 2000, 50, 250
_PADDING = {"padding": [{"url": "x" * 60}] * 200}  # a real workflow_run payload is about 15 kB
_SPAWN = multiprocessing.get_context("spawn")


def _send(url: str, bodies: list[bytes]) -> list[tuple[int, float]]:
    """Each delivery's status and milliseconds, on a new connection as from GitHub."""
    waiting = iter(enumerate((body, sign(body)) for body in bodies))
    answers = []

    async def sender(session: aiohttp.ClientSession) -> None:
        for number, (body, signature) in waiting:
            headers = {
                "Content-Type": "application/json",
                "X-GitHub-Event": "workflow_run",
                "X-GitHub-Delivery": f"bench-{number}",
                "X-Hub-Signature-256": signature,
            }
            start = time.perf_counter()
            async with session.post(f"{url}/webhook", data=body, headers=headers) as response:
                await response.read()
            answers.append((response.status, (time.perf_counter() - start) * 1000))

    async def send_all() -> None:
        connector = aiohttp.TCPConnector(force_close=True)
        async with aiohttp.ClientSession(connector=connector) as session:
            await asyncio.gather(*(sender(session) for _ in range(AT_A_TIME)))

    asyncio.run(send_all())
    return answers


def _bare_server(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.Response:
        await request.read()
        return web.Response(status=202)

    app = web.Application()
    app.router.add_post("/webhook", answer)
    web.run_app(app, sock=listener, print=None, access_log=None)


def _report(label: str, answers: list[tuple[int, float]]) -> float:
    times = [milliseconds for _, milliseconds in answers]
    p99 = statistics.quantiles(times, n=100)[98]
    median = statistics.median(times)
    print(f"  {label:<22} median {median:4.0f} ms   99% {p99:4.0f} ms   most {max(times):4.0f} ms")
    return p99


def main() -> bool:
    print(f"Webhook: {DELIVERIES:,} deliveries, {AT_A_TIME} at a time, on SQLite")
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "github")) as github,
        ProcessPoolExecutor(1, _SPAWN) as client,  # apart from the fake, which would slow it
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        repository = github.repository
        repository.land({TEST: STALE})
        large = repository.add_run(repository.open_pull())
        large.add_job()
        large.upload(xunit("add.ll", passing=[f"{number}.ll" for number in range(171_000)]))
        moved_on = repository.open_pull()
        runs = [repository.add_run(moved_on) for _ in range(DELIVERIES)]
        repository.push(moved_on)
        bodies = [json.dumps(github.run_event(run)[1] | _PADDING).encode() for run in runs]

        bare = _SPAWN.Process(target=_bare_server, args=[listener], daemon=True)
        bare.start()
        bare_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        client.submit(_send, bare_url, bodies[:1]).result()  # both are up once this returns
        env = environment(github, Path(folder, "data"))
        with Service(env | {"TRIAGE_BUILD_COMMAND": "while :; do :; done"}) as service:
            github.deliver(service.ready().url, github.run_event(large))
            eventually(lambda: github.seen("/zip"))
            baseline = client.submit(_send, bare_url, bodies).result()
            answers = client.submit(_send, service.url, bodies).result()
            job_ran_throughout = not github.comments(large.pull.number)
        bare.kill()
        with Service(env) as service:
            service.settle(900)
            finished = service.metrics().get(("triage_jobs", "stale"), 0)

    _report("bare aiohttp", baseline)
    p99 = _report("triage-bot serve", answers)
    stored = sum(status == 202 for status, _ in answers)
    print(f"  acknowledged {stored:,}; finished after kill -9 and a restart {finished:,.0f}")
    held = job_ran_throughout and stored == finished == DELIVERIES and p99 <= TARGET_MS
    print(f"  target: none lost, 99% within {TARGET_MS} ms: {'held' if held else 'MISSED'}")
    return held


if __name__ == "__main__":
    raise SystemExit(not main())
