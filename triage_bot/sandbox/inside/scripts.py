"""Runs LLVM's update scripts in this process: a new Python costs more than most scripts' work."""

from __future__ import annotations

import contextlib
import functools
import glob
import importlib
import os
import sys
import traceback
import warnings
from collections.abc import Iterator
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .recorder import read

_LIBRARY = "UpdateTestChecks"
_MAX_TEST = 32 << 20
_MAX_LOG = 64 << 10


def run_script(script: Path, test: Path, outputs: dict[str, str], folder: Path) -> dict[str, Any]:
    log = folder / "log"
    with _as_a_process_of_its_own(script, [glob.escape(str(test))], log) as main:
        try:
            _reuse_outputs(outputs, test)
            exec(_compiled(script), vars(main))
            status = 0
        except SystemExit as stop:
            if isinstance(stop.code, str):
                print(f"error: {stop.code}", file=sys.stderr)
            status = 1 if stop.code else 0
        except BaseException:
            traceback.print_exc()
            status = 1
    reply: dict[str, Any] = {"status": status}
    with contextlib.suppress(OSError, UnicodeDecodeError):
        reply["log"] = read(log, _MAX_LOG)
        # After a failure the copy may be half written.
        if not status and test.is_file() and test.stat().st_size <= _MAX_TEST:
            reply["text"] = test.read_bytes().decode()
    return reply


@contextlib.contextmanager
def _as_a_process_of_its_own(script: Path, argv: list[str], log: Path) -> Iterator[ModuleType]:
    """The scripts' library keeps a test's options in globals, so each run imports it anew."""
    saved = sys.argv, sys.path, sys.modules["__main__"], os.dup(2), Path.cwd()
    sys.argv, sys.path = [str(script), *argv], [str(script.parent), *sys.path]
    sys.modules["__main__"] = main = ModuleType("__main__")
    main.__file__ = str(script)
    with log.open("wb") as stream:
        _redirect(stream.fileno())
    library = script.with_name(_LIBRARY)
    finder = FileFinder(str(library), (_CachingLoader, [".py"]))
    sys.path_importer_cache.setdefault(str(library), finder)
    os.chdir(log.parent)  # scripts leave files named `%t.out` where they run
    try:
        with warnings.catch_warnings():  # llvm-mca's script replaces their handler
            yield main
    finally:
        sys.argv, sys.path, sys.modules["__main__"], stderr, cwd = saved
        _redirect(stderr)
        os.close(stderr)
        os.chdir(cwd)
        for name in [name for name in sys.modules if name.startswith(_LIBRARY)]:
            del sys.modules[name]


def _redirect(descriptor: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
        os.dup2(descriptor, stream.fileno())


class _CachingLoader(SourceFileLoader):
    """Compiling the library takes longer than a script, and the checkout cannot keep the result."""

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(Path(self.path))


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _compiled(file: Path) -> CodeType:
    return compile(file.read_bytes(), file, "exec", dont_inherit=True)


def _reuse_outputs(outputs: dict[str, str], test: Path) -> None:
    """Answers the script's calls of its tool from the record, and runs equal commands once."""
    try:
        common: Any = importlib.import_module(f"{_LIBRARY}.common")
        invoke = common.invoke_tool
    except (ImportError, AttributeError):
        return

    def invoke_tool(exe: Any, cmd_args: Any, ir: Any, *rest: Any, **named: Any) -> Any:
        options = [*rest, *(value for name, value in named.items() if name != "verbose")]
        if not isinstance(cmd_args, str) or any(options) or ir != str(test):
            return invoke(exe, cmd_args, ir, *rest, **named)
        command = " ".join([exe, *filter(None, cmd_args.split(" "))])
        if command not in outputs:
            outputs[command] = invoke(exe, cmd_args, ir, *rest, **named)
        return outputs[command].replace("\r\n", "\n")

    common.invoke_tool = invoke_tool
