"""An installed llc in the sandbox, for a review that has no build."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from triage_bot.sandbox.bubblewrap import SandboxUnavailable
from triage_bot.sandbox.runner import Runner, RunOptions, open_runner

log = logging.getLogger(__name__)


def installed_llc() -> Path | None:
    """Debian names them llc-22. Before 19, llc cannot read the driver's IR."""
    names = (*(f"llc-{version}" for version in range(40, 18, -1)), "llc")
    return next(map(Path, filter(None, map(shutil.which, names))), None)


@contextmanager
def open_llc(llc: Path, options: RunOptions) -> Iterator[Runner | None]:
    """It sees no checkout. None where there is no sandbox, since the code is a stranger's."""
    with TemporaryDirectory(prefix="triage-bot-") as folder, ExitStack() as stack:
        (tools := Path(folder, "bin")).mkdir()
        (tools / "llc").symlink_to(llc.absolute())
        (tools / "llvm-lit").touch()  # makes it a build tree
        try:
            runner = stack.enter_context(open_runner(Path(folder), Path(folder), options))
        except SandboxUnavailable as error:
            log.debug("assembly is not run: %s", error.problem)
            runner = None
        yield runner
