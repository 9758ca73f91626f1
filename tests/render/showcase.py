"""A scripted month for the pages' tests. `python -m tests.render.showcase` redraws docs/images."""

import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

from demo import miscompile
from demo.project import find_llvm, make_project
from tests.history.script import History, mismatch, xunit
from triage_bot.records.triage import Fix, FixState, Verdict
from triage_bot.render.nightly import render_nightly_html
from triage_bot.storage.database import open_database
from triage_bot.storage.records import digest

FLAKY, BROKEN = "ExecutionEngine/threads.ll", "CodeGen/RISCV/rotate.ll"
SLOW = "CodeGen/NVPTX/matrix.py"
CHANGES = {
    "CodeGen/NVPTX/scale.ll": (".reg .b32 %r<5>;", ".reg .b32 %r<7>;"),
    "CodeGen/NVPTX/exchange.ll": ("atom.cas.b32 %r1, %r2;", "atom.sys.cas.b32 %r1, %r2;"),
    "CodeGen/X86/widen.ll": ("movzbl %dil, %eax", "movsbl %dil, %eax"),
    "CodeGen/AArch64/shift.ll": ("lsl w0, w0, #3", "lsl w0, w0, #4"),
}
SUITE = [FLAKY, BROKEN, SLOW, *CHANGES]


def chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def browser():
    quiet = ["--disable-gpu", "--disable-quic"]  # Playwright turns off background networking
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium(), args=quiet)
        yield launched
        launched.close()


def _verify(triage):
    fix = Fix(FixState.VERIFIED, Verdict.CHANGED)
    fixed = [test.name.endswith(("exchange.ll", "widen.ll", "shift.ll")) for test in triage.tests]
    tests = zip(triage.tests, fixed, strict=True)
    return replace(triage, tests=tuple(replace(t, fix=fix) if ok else t for t, ok in tests))


def month(folder, days=30):
    """The summary of the last of some days with a flaky test, a break and a slow test."""
    history = History(open_database(f"sqlite:///{folder}/month.sqlite"))
    chance, pr = random.Random(4), 0

    def run(hour, commit, failing, **where):
        failing = [*failing, BROKEN] if hour > 14 else failing
        failures = {test: mismatch(test, *CHANGES.get(test, ())) for test in failing}
        seconds = {test: chance.uniform(0.4, 1.4) for test in SUITE}
        seconds[SLOW] = chance.uniform(22, 24) if hour >= 0 else chance.uniform(5, 7)
        report = xunit(failures, SUITE, seconds=seconds)
        history.add(hour, digest(commit), report, file="Linux x64/results.xml", **where)

    for day in range(1 - days, 1):
        for hour in (24 * day + 6, 24 * day + 15):
            run(hour, hour, [])
        if day % 4 == 0:
            run(24 * day + 7, 24 * day + 6, [FLAKY])
        for slot in range(3 if day % 7 in (4, 5) else chance.randrange(8, 12)):
            pr += 1
            hour, failing = 24 * day + 2 * slot, [t for t in CHANGES if chance.random() < 0.2]
            run(hour, (pr, 1), failing, pr=pr, change=_verify)
            if failing:
                run(hour + 1, (pr, 2), [], pr=pr)
    slow = Path(folder, "llvm/test", SLOW)
    slow.parent.mkdir(parents=True)
    slow.write_text("; CHECK-DAG: mma.{{.*}}.f32\n" * 96)
    summary = history.summary(checkout=Path(folder))
    history.engine.dispose()
    return summary


def _run_page(folder):
    project = make_project(Path(folder, "project"), find_llvm())
    miscompile.add_to(project)
    output = Path(folder, "output")
    options = ["--checkout", project.checkout, "--build", project.build, "--output-dir", output]
    replay = [sys.executable, "-m", "triage_bot", "replay", "-", *options]
    subprocess.run(replay, input=project.lit("-v").stdout, text=True, check=True)
    return (output / "report.html").read_text()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, browser() as opened:
        pages = {"nightly": render_nightly_html(month(scratch)), "run": _run_page(scratch)}
        for name, html in pages.items():
            page = opened.new_page(viewport={"width": 1100, "height": 860})
            page.set_content(html)
            page.screenshot(path=Path(__file__).parents[2] / f"docs/images/{name}.png")
