"""The command that shows a failure again: the failing RUN line, after those that prepare it."""

import re
import shlex

from triage_bot.diagnosis.commands import Roots
from triage_bot.parsers.output import TestOutput

# The folder of `%t`, which lit makes: `/b/test/X/Output` in `/b/test/X/Output/a.ll.tmp`
_OUTPUT_FOLDER = re.compile(r"(?<![\w./-])/[\w./+@-]*?/Output(?=/)")
# `-o /b/Output/a`, `2>/b/Output/a`, `-remarks-output=/b/Output/a`
_WRITES = re.compile(r"(?:[>=]|\s-[\w-]{1,60}+\s|\b(?:tee|touch|mkdir)\s)\s?\S{0,999}?/Output/")
# lit runs all of a test's RUN lines in one shell.
_SETS_STATE = re.compile(r"(?:^|[;&]\s*+)(?:cd|pushd|export|umask|ulimit)\s")
# A RUN line's last command, where that is FileCheck
_CHECKING = re.compile(r"(?:^|\s*+(?P<pipe>\|)\s*+)\S*FileCheck\s[^|&;]*+$")
_SECONDS = re.compile(r"timeout of (\d++) ")
_LONGEST = 100_000


def reproducing(output: TestOutput, roots: Roots) -> str | None:
    """To run from the checkout's root. None where the log does not have all of it."""
    if output.command_is_cut:
        return None
    earlier = [_without_filecheck(command) for command in output.earlier]
    if not any(map(_SETS_STATE.search, earlier)):
        reads_files = "/Output/" in output.command
        earlier = [command for command in earlier if reads_files and "/Output/" in command]
    steps = [*filter(None, earlier), output.command]
    folders = dict.fromkeys(_OUTPUT_FOLDER.findall(" ".join(steps)[:_LONGEST]))
    ours = [folder for folder in folders if roots.command(folder).startswith("build/")]
    if ours and (earlier or _WRITES.search(output.command[:_LONGEST])):
        steps.insert(0, f"mkdir -p {' '.join(ours)}")
    if len(steps) == 1:
        return roots.command(output.command) or None
    # After a `cd` that fails, nothing may run: the next step can be `rm -rf *`.
    text = " && ".join(f"{{ {s.rstrip('; ')}; }}" if ";" in s or "||" in s else s for s in steps)
    text = roots.command(text)
    return f"({text})" if _SETS_STATE.search(text) and not text.startswith("(top=") else text


def _without_filecheck(command: str) -> str:
    """An earlier mismatch must not keep the failing line from running."""
    return _CHECKING.sub(lambda found: " > /dev/null" if found["pipe"] else "", command, count=1)


def until_timeout(path: str, message: str) -> str:
    """For a test that was ended before lit said which RUN line hangs."""
    limit = ["timeout", seconds[1]] if (seconds := _SECONDS.search(message)) else []
    return shlex.join([*limit, "build/bin/llvm-lit", "-v", path])
