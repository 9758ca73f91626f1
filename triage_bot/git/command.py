"""The one place that starts git."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from triage_bot.errors import TriageError


class GitError(TriageError):
    pass


def git(
    *args: str,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    seconds: float | None = None,
    ok: Sequence[int] = (0,),
    pass_fds: Sequence[int] = (),
) -> bytes:
    """Standard output. Without `env`, git has the user's settings."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["git", *args],
        cwd=cwd,
        # Without this, even `git diff` rewrites the user's index.
        env={**(os.environ if env is None else env), "GIT_OPTIONAL_LOCKS": "0"},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        pass_fds=pass_fds,
        start_new_session=seconds is not None,
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin, seconds)
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} ran past its time budget") from None
        finally:
            if process.returncode is None and seconds is not None:
                # A fetch has children, which would go on holding its locks.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    if process.returncode not in ok:
        said = stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git {args[0]} failed: {said or f'exit {process.returncode}'}")
    return stdout


def plain_environment(config: Mapping[str, str]) -> dict[str, str]:
    """Our environment without our secrets, and with `config` for the user's git settings.

    Those could change what a patch looks like, or name filters that a checked-out tree would call.
    """
    return {
        **{
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("TRIAGE_", "GIT_")) or name.startswith("GIT_SSL_")
        },
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_COUNT": str(len(config)),
        **{f"GIT_CONFIG_KEY_{index}": key for index, key in enumerate(config)},
        **{f"GIT_CONFIG_VALUE_{index}": value for index, value in enumerate(config.values())},
    }
