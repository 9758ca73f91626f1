"""A bare git repository of ours that fetches from GitHub, within a job's time budget."""

import base64
import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from triage_bot.forge import limits
from triage_bot.git.command import git, plain_environment

_CONFIG = {
    # A link in a pull request could point at our key. Checked out, it is a file naming its target.
    "core.symlinks": "false",
    "core.hooksPath": os.devnull,
    "gc.auto": "0",
    "http.lowSpeedLimit": str(limits.MIN_BYTES_PER_SECOND),
    "http.lowSpeedTime": str(limits.GIT_STALL_SECONDS),
    "user.name": "triage-bot",
    "user.email": "triage-bot@invalid",
}


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(repr=False)

    @property
    def config(self) -> dict[str, str]:
        """It travels in git's environment, so neither a repository nor `ps` shows the token."""
        config = {"remote.origin.url": self.url}
        if self.token:
            login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            config[f"http.{self.url}.extraHeader"] = f"Authorization: Basic {login}"
        return config


@dataclass(frozen=True)
class BareRepository:
    path: Path
    remote: Remote
    deadline: float = math.inf  # on the monotonic clock

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "--bare", "--template=")

    @property
    def seconds_left(self) -> float | None:
        return max(self.deadline - time.monotonic(), 0) if math.isfinite(self.deadline) else None

    def environment(
        self, config: Mapping[str, str] = {}, work_tree: Path | None = None
    ) -> dict[str, str]:
        env = plain_environment({**_CONFIG, **self.remote.config, **config})
        # Left to search, git would pass over a damaged repository for one that holds it.
        return env | {"GIT_DIR": str(work_tree / ".git" if work_tree else self.path)}

    def git(
        self,
        *args: str,
        work_tree: Path | None = None,
        stdin: str = "",
        config: Mapping[str, str] = {},
        ok: Sequence[int] = (0,),
        pass_fds: Sequence[int] = (),
    ) -> str:
        """Standard output, less its last newline. With `work_tree`, git runs there instead."""
        output = git(
            *args,
            cwd=work_tree or self.path,
            stdin=os.fsencode(stdin),
            env=self.environment(config, work_tree),
            seconds=self.seconds_left,
            ok=ok,
            pass_fds=pass_fds,
        )
        return os.fsdecode(output).removesuffix("\n")
