import gzip
import io
import resource
import subprocess
import sys
import zipfile

import pytest

from tests import samples
from tests.samples import NAME, TWO, log, xunit
from triage_bot.parsers import limits
from triage_bot.parsers.inputs import read_reports
from triage_bot.parsers.records import ReportError
from triage_bot.pipeline import diagnose


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_a_folder_of_artifacts(tmp_path):
    files = {"test-results.a.xml": xunit(TWO), "ninja.log.gz": gzip.compress(log(TWO).encode())}
    files["ninja.ninja_log"] = "# ninja log v6\n1\t2\t3\tlib/a.o\n"
    (tmp_path / "Premerge Artifacts (Linux X64).zip").write_bytes(zipped(files))
    (tmp_path / "Premerge Artifacts (Windows).zip").write_bytes(zipped({"a": xunit({NAME: ""})}))
    (tmp_path / "notes.txt").write_text("Look at these on Monday.")
    found = diagnose(read_reports([tmp_path]))
    assert [test.platforms for test in found.tests] == [("Linux x64",), ("Linux x64", "Windows")]
    assert (found.totals.passed, found.totals.failed) == (3, 2)


def nested(data, depth):
    return nested(gzip.compress(data), depth - 1) if depth else data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"Dear all, the build is red.\n", "holds no lit"),
        (b'{"name": "a package"}', "none of lit's test results"),
        (b'{"elapsed": NaN, "tests": []}', "damaged before its first test"),
        (b"<?xml version='1.0'?><feed/>", "no test suite"),
        (b"<?xml version='1.0'?><!DOCTYPE x [<!ENTITY a 'b'>]><testsuites/>", "DTD"),
        (log(TWO).encode("utf-16"), "UTF-16"),
        (gzip.compress(log(TWO).encode())[:-30], "cut off or damaged"),
        (zipped({"a.xml": xunit(TWO)})[:-30], "cut off or damaged"),
        (zipped({"a.txt": "prose"}), "none of its 1 files"),
        (zipped({"../a.xml": xunit(TWO)}), "escapes"),
        (nested(log(TWO).encode(), 4), "nesting of archives"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_file_and_the_cause(data, cause):
    with pytest.raises(ReportError, match=f"^saved.log: .*{cause}"):
        samples.reports(data, name="saved.log")


PAST_A_LIMIT = {
    "a line": lambda: b"x" * (limits.MAX_LINE_CHARS + limits.MIB),
    "its unpacked size": lambda: gzip.compress(b"\n" * 64 * limits.MIB),
    "the XML's nesting": lambda: b"<testsuites>" + b"<a>" * 1_000_000,
    "the JSON's nesting": lambda: b'{"tests": ' + b"[" * 1_000_000,
    "the number of files": lambda: zipped({str(n): "" for n in range(limits.MAX_MEMBERS + 1)}),
    "the number of failing tests": lambda: xunit(
        {f"LLVM :: a/{n}.ll": "" for n in range(limits.MAX_FAILURES + 1)}
    ).encode(),
}


def replay_under_caps(path):
    """The caps are far above what any input needs: they catch a blow-up, and time nothing."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (600 * limits.MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-m", "triage_bot", "replay", path, "--format", "markdown"]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(tmp_path, what):
    (tmp_path / "big").write_bytes(PAST_A_LIMIT[what]())
    done = replay_under_caps(tmp_path / "big")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"big: {what} is past the limit" in done.stderr


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    assert "its size is past the limit of 512 MiB" in replay_under_caps(tmp_path / "big").stderr


def test_lines_made_to_backtrack_are_read(tmp_path):
    units = (" ", "a", "a:", ":1", "/a", "[[", "{{", "%a", "*", "(1 of ", "# RUN: at line ", "> ", "\t", "\\", "<", "FileCheck -", "FAIL: a :: ", "Exit Code: 1 ", "pass '", " -I/", "/test/a", " /bin/", "a:1: error: ", "TEST '")  # fmt: skip
    failures = {}
    for number, unit in enumerate(units):
        line = unit * (200_000 // len(unit))
        output = samples.external(
            samples.mismatch(line, line) + f"{line}\n" * 3,
            f"opt {line} 2>&1",
            code=1 + 133 * (number % 2),
        )
        failures[f"LLVM :: a/{number}.ll"] = output
    (tmp_path / "slow").write_text(log(failures) + "\n".join(unit * 100_000 for unit in units))
    done = replay_under_caps(tmp_path / "slow")
    assert f"## {len(units)} tests fail" in done.stdout, done.stderr
