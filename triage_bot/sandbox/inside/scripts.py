"""Runs LLVM's update scripts, forking for each: a new Python costs more than most scripts' work."""

from __future__ import annotations

import contextlib
import gc
import glob
import importlib
import os
import sys
import traceback
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .recorder import read

_MAX_TEST = 32 << 20
_MAX_LOG = 64 << 10


class Scripts:
    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout
        self._compiled: dict[Path, CodeType] = {}

    def run(self, request: dict[str, Any], test: Path, folder: Path) -> dict[str, Any]:
        script, log = self._checkout / request["script"], folder / "log"
        self._preload(script)
        pid = os.fork()
        if not pid:
            os._exit(self._become(script, test, log, request["outputs"]))
        status = os.waitpid(pid, 0)[1]
        reply: dict[str, Any] = {"status": os.WEXITSTATUS(status) if os.WIFEXITED(status) else -1}
        with contextlib.suppress(OSError, UnicodeDecodeError):
            reply["log"] = read(log, _MAX_LOG)
            # After a failure the copy may be half written.
            if not status and test.is_file() and test.stat().st_size <= _MAX_TEST:
                reply["text"] = test.read_bytes().decode()
        return reply

    def _preload(self, script: Path) -> None:
        if script in self._compiled:
            return
        if str(script.parent) not in sys.path:
            sys.path.insert(0, str(script.parent))
        for module in ("common", "asm", "isel", "mir"):
            with contextlib.suppress(Exception):  # the script's own import reports it
                importlib.import_module(f"UpdateTestChecks.{module}")
        with contextlib.suppress(Exception):
            self._compiled[script] = compile(script.read_bytes(), script, "exec")

    def _become(self, script: Path, test: Path, log: Path, outputs: dict[str, str]) -> int:
        """In the forked child."""
        try:
            gc.disable()  # it lives for a moment, and collecting would copy its parent's memory
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 1)
            os.dup2(1, 2)
            os.chdir(log.parent)  # scripts leave files named `%t.out` where they run
            _reuse_outputs(outputs, test)
            sys.argv = [str(script), glob.escape(str(test))]
            sys.modules["__main__"] = main = ModuleType("__main__")
            main.__file__ = str(script)
            code = self._compiled.get(script) or compile(script.read_bytes(), script, "exec")
            exec(code, vars(main))
        except SystemExit as stop:
            if isinstance(stop.code, str):
                print(f"error: {stop.code}", file=sys.stderr)
            return 1 if stop.code else 0
        except BaseException:
            traceback.print_exc()
            return 1
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
        return 0


def _reuse_outputs(outputs: dict[str, str], test: Path) -> None:
    """Answers the script's calls of its tool from the record, and runs equal commands once."""
    common: Any = sys.modules.get("UpdateTestChecks.common")
    invoke = getattr(common, "invoke_tool", None)
    if not invoke:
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
