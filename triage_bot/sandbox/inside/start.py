"""Starts a worker: one for plain commands, or one inside the build's lit, for tests and scripts."""

from __future__ import annotations

import gc
import os
import sys
from pathlib import Path

from .serve import Litter, Setup, serve

# lit loads this as a suite's configuration, and so hands us its own settings.
_SITE_CONFIG = """
import sys
sys.path.insert(0, {parent!r})
from inside.start import within_lit
sys.path.pop(0)
within_lit(lit_config, {setup!r})
"""


def main(kind: str, text: str) -> None:
    setup = Setup(text)
    (setup.scratch / "bin").mkdir(parents=True)
    (setup.scratch / "bin/python3").symlink_to(sys.executable)
    path = [f"{setup.build}/bin", f"{setup.scratch}/bin", os.environ.get("PATH", os.defpath)]
    os.environ["PATH"] = os.pathsep.join(path)
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ["PYTHONUTF8"] = "1"
    os.environ.pop("LIT_OPTS", None)
    # Temporary files go with the folder of the request that made them.
    for name in ("TMP", "TMPDIR", "TEMP", "TEMPDIR"):
        os.environ[name] = str(setup.scratch / "work")
    os.chdir(setup.scratch)
    if kind == "commands":
        from .commands import run_command

        serve(run_command, setup, Litter(setup))
        return
    suite = setup.scratch / "start"
    suite.mkdir()
    config = _SITE_CONFIG.format(parent=str(Path(__file__).parents[1]), setup=text)
    (suite / "lit.site.cfg.py").write_text(config)
    launcher = str(setup.build / "bin/llvm-lit")
    try:
        os.execv(launcher, [launcher, str(suite)])
    except OSError:  # its first line names a Python that is not here
        os.execv(sys.executable, [sys.executable, launcher, str(suite)])


def within_lit(lit_config: object, text: str) -> None:
    from .lit_tests import Tests

    setup = Setup(text)
    litter = Litter(setup)
    gc.set_threshold(50_000)  # the scripts make many objects, and few cycles
    serve(Tests(lit_config, setup, litter).handle, setup, litter)
    os._exit(0)
