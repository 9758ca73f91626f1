"""Whether the installed git can do what the service asks of it."""

import re
import shutil
from pathlib import Path

from triage_bot.git.command import git

_OLDEST = (2, 38)  # the first with `merge-tree --write-tree`
_VERSION = re.compile(r"(\d+)\.(\d+)")  # `2.39` in `git version 2.39.5 (Apple Git-154)`


def git_problem() -> str | None:
    needed = f"the service needs git {_OLDEST[0]}.{_OLDEST[1]} or later"
    if not shutil.which("git"):
        return f"{needed}, and git is not installed"
    found = _VERSION.search(git("version", cwd=Path()).decode(errors="replace"))
    if found and (int(found[1]), int(found[2])) < _OLDEST:
        return f"{needed}, and this is {found[0]}"
    return None
