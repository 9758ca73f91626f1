"""200 pull requests through faults at random: each must end with the comment that it deserves.

The real service runs against the fake GitHub, starting as the released commit. Pull requests come
in waves. The first half of a wave meets faults of its own, and one fault strikes the whole service.
The second half is healthy, and must get its comments while the first half's faults still last.
Each wave also has reviews: of wrong code, of a head that comes back, and of oversized tests.
The baseline is a wave of healthy ones alone.

    python -m bench.soak [PULL_REQUESTS [SEED]]
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.fake_github.fixtures import (
    CLAIMS,
    DOUBLE,
    DOUBLE_RENAMED,
    DOUBLE_WRONG,
    IR_TEST,
    STALE,
    TEST,
    advice,
    claims,
    diff,
    finished_run,
)
from tests.fake_github.github import BOT, NAME, TOKEN, FakeGitHub
from tests.fake_github.repository import Pull, Run
from tests.fake_github.server import Fault, error, web_page
from tests.fake_github.service import (
    Service,
    environment,
    eventually,
    patches_in,
    unpack_released,
)
from triage_bot.render.comment import MARKER

PULL_REQUESTS, SEED, WAVE = 200, 1, 20
_PATIENCE = 900  # seconds
_LASTING = 10**6  # times
_NOISE = random.Random(0).randbytes(100_000)
_WRONG = "wrong code in 1"
_OVERSIZED = {
    "llvm/test/many-runs.ll": DOUBLE
    + "".join(f"; RUN: opt -S < %s | FileCheck %s --check-prefix=P{n}\n" for n in range(500))
    + "".join(f"define void @f{n}() {{\n; P0-LABEL: @f{n}(\n  ret void\n}}\n" for n in range(1000)),
    "llvm/test/long-line.ll": f"{DOUBLE}; CHECK: {'a ' * 10**7}\n",
}


@dataclass
class Soak:
    github: FakeGitHub
    folder: Path
    chance: random.Random
    service: Service = field(init=False)
    log: list[str] = field(default_factory=list)
    # The patch that each pull request's comment must hold; None where there must be no comment.
    deserved: dict[int, str | None] = field(default_factory=dict)
    mended: set[int] = field(default_factory=set)  # these may have had a comment before they passed
    reviewed: dict[int, str] = field(default_factory=dict)  # what each one's review must say
    lasting: list[Fault] = field(default_factory=list)

    def start(self, tree: Path | None = None) -> None:
        settings = {"poll_minutes": 1, "job_seconds": 45, "review_pushes": True}
        env = environment(self.github, self.folder / "data", **settings)
        self.service = Service(env, tree=tree).ready()

    def stop(self) -> None:
        self.service.kill()
        self.log += self.service.lines

    def send(self, run: Run) -> None:
        self.github.deliver(self.service.url, self.github.run_event(run))

    def pushed(self, pull: Pull, review: str) -> None:
        self.deserved[pull.number], self.reviewed[pull.number] = None, review
        self.github.deliver(self.service.url, self.github.push_event(pull))

    def failing(self, pull: Pull | None = None) -> Run:
        """A run that fails a test of its pull request's own, and whose CI step has the fix."""
        name = f"own-{len(self.github.repository.runs)}.ll"
        path = TEST.replace("add.ll", name)
        if pull:
            self.github.repository.push(pull, {path: STALE})
        pull = pull or self.github.repository.open_pull({path: STALE})
        run = finished_run(self.github, pull, name)
        self.deserved[pull.number] = patch = diff(path=path)
        files = {file: text.replace("add.ll", name) for file, text in claims(patch).items()}
        run.upload(files | {"report.html": _NOISE}, CLAIMS)
        return run

    def troubled(self) -> None:
        """A pull request with a story and a fault, each by chance."""
        run = self.chance.choice([_fails, _fails, _fails_anew, _is_mended, _meets_break, _passes])(
            self
        )
        if self.chance.choice(_OWN_FAULTS)(self, run) != "lost":
            self.send(run)

    def healthy(self, count: int) -> float:
        """The seconds until all of so many have their comments."""
        with self.github.lock:
            runs = [self.failing() for _ in range(count)]
        started = time.monotonic()
        for run in runs:
            self.send(run)
        eventually(lambda: all(self.is_right(run.pull.number) for run in runs), _PATIENCE)
        return time.monotonic() - started

    def is_right(self, number: int) -> bool:
        comments, patch = self.github.comments(number), self.deserved[number]
        head = self.github.repository.pulls[number].head[:12]
        if review := self.reviewed.get(number):
            return [head in each and review in each for each in comments] == [True]
        if patch:
            return [(head in each, patches_in(each)) for each in comments] == [(True, patch)]
        if number in self.mended and comments:
            return [(head in each, len(each.splitlines())) for each in comments] == [(True, 2)]
        return not comments

    def unfinished(self) -> float:
        metrics = self.service.metrics()
        jobs = sum(metrics.get(("triage_jobs", each), 0) for each in ("unfinished", "error"))
        degraded = sum(n for key, n in metrics.items() if key[0] == "triage_degraded_jobs")
        degraded -= metrics["triage_degraded_jobs", "limit"]  # the oversized tests
        return jobs + degraded + metrics["triage_deliveries_waiting",]


# Stories


def _fails(soak: Soak) -> Run:
    return soak.failing()


def _fails_anew(soak: Soak) -> Run:
    soak.send(first := soak.failing())
    return soak.failing(first.pull)


def _is_mended(soak: Soak) -> Run:
    soak.send(first := soak.failing())
    soak.github.repository.push(first.pull)
    soak.deserved[first.pull.number] = None
    soak.mended.add(first.pull.number)
    return finished_run(soak.github, first.pull)


def _passes(soak: Soak) -> Run:
    pull = soak.github.repository.open_pull()
    soak.deserved[pull.number] = None
    return finished_run(soak.github, pull)


def _meets_break(soak: Soak) -> Run:
    pull = soak.github.repository.open_pull()
    soak.deserved[pull.number] = None
    run = finished_run(soak.github, pull, "add.ll")
    run.upload(advice("add.ll", ["add.ll"]), "workflow-args-x86-linux")
    return run


def _reviews(soak: Soak) -> Callable[[], None]:
    """Takes one pull request from wrong code to right code, and gives the rest of the stories."""
    repository = soak.github.repository
    back = repository.open_pull({IR_TEST: DOUBLE_WRONG})
    wrong = back.head
    soak.pushed(back, _WRONG)
    eventually(lambda: soak.is_right(back.number), _PATIENCE)
    repository.push(back, {IR_TEST: DOUBLE_RENAMED})
    soak.pushed(back, "found no wrong code")
    eventually(lambda: soak.is_right(back.number), _PATIENCE)

    def rest() -> None:
        repository.force_push(back, wrong)
        soak.pushed(back, _WRONG)
        for _ in range(2):  # as many as the worker has slots
            pull = repository.open_pull({IR_TEST: DOUBLE_WRONG, **_OVERSIZED})
            soak.pushed(pull, f"{_WRONG}; the review is incomplete")

    return rest


# Faults of one pull request


def _artifact_fails(soak: Soak, run: Run) -> None:
    pattern = f"/{run.artifacts[0].id}/zip"
    soak.lasting.append(soak.github.on(pattern, error(500, "down"), times=_LASTING))


def _download_drips(soak: Soak, run: Run) -> None:
    pattern = f"/storage/{run.artifacts[-1].id}/"
    soak.lasting.append(soak.github.on(pattern, bytes_per_second=1000, times=_LASTING))


def _one_bad_answer(soak: Soak, run: Run) -> None:
    reply = soak.chance.choice([error(404, "Not Found"), web_page(), error(429, "", Retry_After=2)])
    soak.github.on(f"/({run.id}|{run.pull.number})(/|$)", reply, skip=soak.chance.randrange(8))


def _post_lands_and_fails(soak: Soak, run: Run) -> None:
    soak.github.on(f"POST .*/{run.pull.number}/comments", error(502, "Bad Gateway"), applied=True)


def _comment_is_deleted(soak: Soak, run: Run) -> None:
    if soak.deserved[run.pull.number]:
        old = soak.github.repository.add_comment(run.pull.number, BOT, f"{MARKER}\nolder")
        soak.github.on(
            f"PATCH .*/{old.id}$", call=lambda: soak.github.repository.comments.remove(old)
        )


def _webhook_is_lost(_soak: Soak, _run: Run) -> str:
    return "lost"


# Faults of the whole service. Each calls `meanwhile` while it lasts.


def _token_is_invalid(soak: Soak, meanwhile: Callable[[], None]) -> None:
    del soak.github.logins[TOKEN]
    meanwhile()
    time.sleep(10)
    soak.github.logins[TOKEN] = BOT


def _git_is_down(soak: Soak, meanwhile: Callable[[], None]) -> None:
    outage = soak.github.on("/git/", error(502, "Bad Gateway"), times=_LASTING)
    meanwhile()
    time.sleep(15)
    outage.times = 0


def _fetch_hangs(soak: Soak, meanwhile: Callable[[], None]) -> None:
    soak.github.on("POST /git/", bytes_per_second=1)
    meanwhile()


def _mirror_is_damaged(soak: Soak, meanwhile: Callable[[], None]) -> None:
    mirror = soak.folder / f"data/mirrors/{NAME}.git"
    blob = soak.github.repository.git("rev-parse", f"main:{TEST}")
    for file in (mirror / "refs/heads/main", mirror / f"objects/{blob[:2]}/{blob[2:]}"):
        file.unlink(missing_ok=True)
        file.parent.mkdir(exist_ok=True)
        file.touch()
    meanwhile()


def _disk_is_full(soak: Soak, meanwhile: Callable[[], None]) -> None:
    meanwhile()
    with soak.service.disk_full():
        time.sleep(25)


def _service_is_killed(soak: Soak, meanwhile: Callable[[], None]) -> None:
    meanwhile()
    soak.stop()
    soak.start()


_OWN_FAULTS = (
    _artifact_fails,
    _download_drips,
    _one_bad_answer,
    _one_bad_answer,
    _post_lands_and_fails,
    _comment_is_deleted,
    _webhook_is_lost,
)
_SERVICE_FAULTS = (
    _token_is_invalid,
    _git_is_down,
    _fetch_hangs,
    _mirror_is_damaged,
    _disk_is_full,
    _service_is_killed,
)


def _upgrade(soak: Soak) -> bool:
    """Leaves half a wave to the released commit, and kills it at its first comment."""
    (released := soak.folder / "released").mkdir()
    found = unpack_released(released)
    soak.start(released if found else None)
    with soak.github.lock:
        for _ in range(WAVE // 2):
            soak.send(soak.failing())
    eventually(soak.service.outcomes, _PATIENCE)
    soak.stop()
    soak.start()
    soak.service.settle(_PATIENCE)
    return found


def _wave(soak: Soak, fault: Callable[[Soak, Callable[[], None]], None]) -> float:
    reviews = _reviews(soak)

    def meanwhile() -> None:
        reviews()
        for _ in range(WAVE // 2):
            with soak.github.lock:  # or a poll could find a run that has no artifacts yet
                soak.troubled()

    soak.github.repository.land({"llvm/lib/Other.cpp": f"// {len(soak.deserved)}\n"})
    fault(soak, meanwhile)
    seconds = soak.healthy(WAVE // 2)
    print(f"  {fault.__name__[1:].replace('_', ' '):<20}{seconds:6.1f} s", flush=True)
    while soak.lasting:
        soak.lasting.pop().times = 0
    return seconds


def main(pull_requests: int = PULL_REQUESTS, seed: int = SEED) -> bool:
    with tempfile.TemporaryDirectory() as folder, FakeGitHub(Path(folder, "github")) as github:
        github.repository.land({TEST: STALE, IR_TEST: DOUBLE})
        soak = Soak(github, Path(folder), random.Random(seed))
        try:
            upgraded = _upgrade(soak)
            print(f"  time until {WAVE // 2} healthy pull requests have their comments, after:")
            print(f"  {'nothing (baseline)':<20}{soak.healthy(WAVE // 2):6.1f} s", flush=True)
            faults: list[Callable[..., None]] = []
            while len(soak.deserved) < pull_requests:
                faults = faults or soak.chance.sample(_SERVICE_FAULTS, len(_SERVICE_FAULTS))
                _wave(soak, faults.pop())
            with suppress(TimeoutError):
                eventually(
                    lambda: all(map(soak.is_right, soak.deserved)) and not soak.unfinished(),
                    _PATIENCE,
                )
            wrong = [number for number in soak.deserved if not soak.is_right(number)]
            unfinished = soak.unfinished()
            leftovers = list(Path(folder, "data/mirrors").glob("**/tmp_*"))
        finally:
            soak.stop()
    retries = sum("trying again" in line for line in soak.log)
    print(f"  {len(soak.deserved)} pull requests, seed {seed}, {retries} retries")
    print(f"  wrong comments {len(wrong)}; unfinished, failed or degraded jobs {unfinished:.0f}")
    if not upgraded:
        print("  the upgrade was not measured: this clone lacks the released commit")
    held = upgraded and not (wrong or unfinished or leftovers)
    verdict = "held" if held else "MISSED"
    print(f"  target: none, and no healthy one waits for another's fault to end: {verdict}")
    return held


if __name__ == "__main__":
    raise SystemExit(not main(*map(int, sys.argv[1:])))
