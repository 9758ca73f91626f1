"""Keeps what each RUN line gives to FileCheck, and to a compiler that reads no test file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

_MAX_INPUT = 32 << 20
_MAX_ERRORS = 2 << 20

# Stands before FileCheck in a RUN line: `sh record FILE MODE FileCheck ARGUMENTS`.
_RECORD = """
n=0
while [ -e "$1.$n.args" ]; do n=$((n + 1)); done
record=$1.$n mode=$2
shift 2
printf '%s\\0' "$@" > "$record.args"
file= previous=
for argument; do
    case $previous in -input-file | --input-file) file=$argument ;; esac
    case $argument in -input-file=* | --input-file=*) file=${argument#*=} ;; esac
    previous=$argument
done
if [ -n "$file" ] && [ "$file" != - ]; then
    command -p cat -- "$file" > "$record.input" 2> /dev/null
else
    command -p cat > "$record.input"
    exec < "$record.input"
fi
if [ "$mode" = skip ]; then set -- true; fi
"$@" 2> "$record.errors"
status=$?
echo $status > "$record.status"
if [ -s "$record.errors" ]; then command -p cat "$record.errors" >&2; fi
[ "$mode" = go-on ] || exit $status
"""
# Stands before llc or opt: `sh give FILE llc ARGUMENTS`. Bitcode is kept as text.
_GIVE = """
given=$1 file= previous=
shift
for argument; do
    case $previous in -o | --o | '') ;; *) [ -f "$argument" ] && file=$argument ;; esac
    previous=$argument
done
if [ -n "$file" ]; then
    command -p cat -- "$file" > "$given"
else
    command -p cat > "$given"
    exec < "$given"
fi
case $(command -p head -c 2 "$given") in
    BC) "${1%${1##*/}}opt" -S -passes=verify "$given" -o "$given.ll" 2> /dev/null ;;
    *) command -p ln "$given" "$given.ll" ;;
esac
exec "$@"
"""
# A RUN line after lit's substitutions: `%dbg(RUN: at line 3) llc < /a.ll | FileCheck /a.ll`
_RUN_LINE = re.compile(r"(%dbg\(RUN: at line (\d+)\))(.*)", re.DOTALL)
# `| FileCheck`, `&& "/build/bin/FileCheck"`; not `not FileCheck`, nor `echo FileCheck`
_CALL = r"""((?:^|[|;(]|&&|\|&)\s*)(["']?(?:[^\s|;&("']*/)?FileCheck["']?)(?=\s|$)"""
# `| llc`, or an llc or opt whose arguments name a file that an earlier command wrote
_COMPILER = r"""((?:^|[|;]|&&)\s*)(["']?(?:[^\s|;&("']*/)?{}["']?)(?=\s)"""
_TEMPORARY = re.compile(r"(?<!-o)(?<!>)[\s<](?!-)[^\s>]*/Output/\S*\.tmp")
# What stands in quotes is only text, unless it is for `sh -c`.
_QUOTED = r"""|\\.|'[^']*'|"(?:[^"\\]|\\.)*\""""
# The shell acts on FileCheck's status here: `FileCheck ... || true`, `! ... | FileCheck`
_USES_STATUS = re.compile(r"\|\||(?:^|\s)(?:!|if|while|until|not\s+(?:ba)?sh)\s")

# `record`, `give`, `3.0.input`, `3.given.ll`
_OUR_FILE = re.compile(r"record|give|\d+\.(?:\d+\.(?:args|input|errors|status)|given(?:\.ll)?)")


def run_line_of(command: str) -> int | None:
    run = _RUN_LINE.match(command)
    return int(run[2]) if run else None


class Recorder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.commands: dict[int, str] = {}  # by RUN line

    def rewrite(self, script: list[str], mode: str) -> list[str]:
        """lit stops at the first RUN line that fails, and in mode `stop` it still does. In `go-on`
        no FileCheck call fails a RUN line, and in `skip` FileCheck does not even start."""
        (self._folder / "record").write_text(_RECORD)
        (self._folder / "give").write_text(_GIVE)
        return [self._rewrite(line, mode) for line in script]

    def _rewrite(self, line: str, mode: str) -> str:
        run = _RUN_LINE.match(line)
        if not run:
            return line
        self.commands[int(run[2])] = run[3].strip()
        if _USES_STATUS.search(run[3]):
            return line
        words = f"/bin/sh {self._folder}/record {self._folder}/{run[2]} {mode} "
        pattern = _CALL if "sh -c" in run[3] else _CALL + _QUOTED
        text = self._before_compiler(run[3], run[2])
        return run[1] + re.sub(pattern, lambda m: m[1] + words + m[2] if m[2] else m[0], text)

    def _before_compiler(self, command: str, number: str) -> str:
        """The line's llc, or else its first opt, unless that reads the test itself."""
        for tool in ("llc", "opt"):
            found = re.finditer(_COMPILER.format(tool) + _QUOTED, command)
            if call := next((match for match in found if match[2]), None):
                arguments = command[call.end() :].partition("|")[0]
                if "|" not in call[1] and not _TEMPORARY.search(arguments):
                    break
                words = f"/bin/sh {self._folder}/give {self._folder}/{number}.given "
                return command[: call.start(2)] + words + command[call.start(2) :]
        return command

    def hide(self, output: str) -> str:
        """lit's output as it would be without us."""
        folder = re.escape(str(self._folder))
        return re.sub(
            rf"/bin/sh {folder}/(record|give) {folder}/\d+( [a-z-]+|\.given) ", "", output
        )

    def made(self, file: Path) -> bool:
        return file.parent == self._folder and bool(_OUR_FILE.fullmatch(file.name))

    def all_passed(self) -> bool:
        return all(read(status).strip() == "0" for status in self._folder.glob("*.status"))

    def outputs(self) -> list[dict[str, Any]]:
        calls = sorted(
            self._folder.glob("*.status"), key=lambda file: [*map(int, file.stem.split("."))]
        )
        return [
            {
                "run_line": int(status.name.split(".")[0]),
                "arguments": read(status.with_suffix(".args")).split("\0")[1:-1],
                "text": read(status.with_suffix(".input"), _MAX_INPUT),
                "errors": read(status.with_suffix(".errors")),
                "passed": read(status).strip() == "0",
                "whole": status.with_suffix(".input").stat().st_size <= _MAX_INPUT,
                "given": _whole(self._folder / f"{status.name.split('.')[0]}.given.ll"),
            }
            for status in calls
        ]


def _whole(file: Path) -> str | None:
    return read(file, _MAX_INPUT) if file.exists() and file.stat().st_size <= _MAX_INPUT else None


def read(file: Path, limit: int = _MAX_ERRORS) -> str:
    with file.open("rb") as stream:
        return stream.read(limit).decode(errors="surrogateescape")
