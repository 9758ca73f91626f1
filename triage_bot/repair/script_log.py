"""What an update script printed: why it failed, or what it left out."""

from collections.abc import Iterator, Sequence

import regex

from triage_bot.diagnosis.authoring import Script
from triage_bot.diagnosis.commands import Roots
from triage_bot.filecheck.runlines import RunLine
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair

_MAX_WARNINGS = 3
# `llc: error: unknown target`, `LLVM ERROR: Cannot select`; not the scripts' own
# `Error: Failed to update test`, which only introduces a traceback
_ERROR = regex.compile(r"\bERROR: |\berror: |Assertion .* failed|Unknown command line argument")
# `subprocess.CalledProcessError: Command 'llc -O3' returned non-zero exit status 1.`
# `subprocess.CalledProcessError: Command 'llc -O3' died with <Signals.SIGSEGV: 11>.`
_COMMAND = regex.compile(
    r"CalledProcessError: Command '(.{1,2000}?)' (?:returned \D++(\d++)|died with \D++(\d++))"
)
# The end of a traceback whose message the script wrote itself:
#     raise KeyError("Triple %r is not supported" % (triple))
#   KeyError: "Triple 'bpf' is not supported"
_RAISED = regex.compile(r"^    raise .*+\n(?: .*+\n)*+[\w.]++: (.++)$", regex.M)
# `WARNING: Skipping non-opt RUN line: sed ... | opt`; one script says `WSkipping`
_SKIPS = regex.compile(r"W?(Skipping \S++ RUN line): (.*+)")
_QUOTED = regex.compile(r"(?<= name )'[^']*+'")
_HARMLESS = "Function has no instructions"


def failure_in(log: str, script: Script) -> Finding:
    """Never a Python exception's own words, which mean nothing to the test's author."""
    lines = [line[:1000] for line in log.split("\n") if not line.startswith(" ")]
    if said := next(filter(_ERROR.search, lines), None):
        return Finding(Repair.SCRIPT_FAILED, (script.name, _short(said)))
    if failed := _COMMAND.search(log):
        status = int(failed[2]) if failed[2] else -int(failed[3])
        command = _short(failed[1])
        return Finding(Repair.SCRIPT_COMMAND_FAILED, (script.name, command), (status,))
    raised = [_short(message.strip('"')) for message in _RAISED.findall(log)]
    return Finding(Repair.SCRIPT_FAILED, (script.name, *raised[-1:]))


def warnings_in(log: str, script: Script, failing: Sequence[RunLine]) -> list[Finding]:
    """Most runs warn of RUN lines that they skip, which matters only for one that fails."""
    said = (line.removeprefix("WARNING: ") for line in log.split("\n") if line[:9] == "WARNING: ")
    # One of each sort, such as `Change IR value name 'tmp1' or use ...`, which can come by dozens.
    first = {_QUOTED.sub("", warning[:2000]): warning for warning in reversed([*said])}
    return [*_warnings([*reversed(first.values())], script, failing)][:_MAX_WARNINGS]


def _warnings(said: list[str], script: Script, runs: Sequence[RunLine]) -> Iterator[Finding]:
    for warning in said:
        if skips := _SKIPS.match(warning):
            for run in runs:
                if "".join(skips[2].split()).startswith("".join(run.text.split())):
                    yield Finding(Repair.SCRIPT_SKIPS, (script.name, skips[1]), run_line=run.line)
        elif not warning.startswith(_HARMLESS):
            yield Finding(Repair.SCRIPT_WARNS, (script.name, _short(warning)))


def _short(text: str) -> str:
    return Roots().message(text[:2000])[:300]
