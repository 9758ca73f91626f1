"""The sandbox: no network, no secrets, and nothing writable but a capped /tmp."""

import os
import resource
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from triage_bot.errors import TriageError
from triage_bot.parsers.limits import MIB
from triage_bot.sandbox.process import Completed, Limits, Watcher, supervise

__all__ = ["Completed", "Limits", "NoSandbox", "Sandbox", "SandboxUnavailable"]

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache")
_ISOLATION = (
    "--unshare-all",
    "--unshare-user",
    "--disable-userns",
    "--cap-drop", "ALL",  # or root keeps them inside
    "--die-with-parent",
    "--new-session",
    "--clearenv",
)  # fmt: skip
_NO_ENV: Mapping[str, str] = MappingProxyType({})


class SandboxUnavailable(TriageError):
    def __init__(self, cause: str) -> None:
        self.problem = f"the sandbox is unavailable ({cause})"  # for callers with other advice
        super().__init__(
            f"{self.problem}; see `triage-bot doctor`, or pass --no-sandbox if the tree is your own"
        )


@dataclass(frozen=True)
class Sandbox:
    """Paths appear inside where they are outside."""

    readable: tuple[Path, ...]
    writable: tuple[Path, ...] = ()
    limits: Limits = Limits()

    def run(
        self,
        argv: Sequence[str],
        stdin: bytes = b"",
        env: Mapping[str, str] = _NO_ENV,
        cwd: Path | str = "/tmp",
        watch: Watcher | None = None,
    ) -> Completed:
        # --clearenv is not enough: /proc/1/environ shows the variables of bwrap itself.
        return supervise(self.command(argv, env, cwd), stdin, {}, self.limits, watch)

    def command(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path | str) -> list[str]:
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise SandboxUnavailable("bubblewrap is not installed")
        command = [bwrap, *_ISOLATION, *self._mounts(), "--chdir", str(cwd)]
        for name, value in {"PATH": SYSTEM_PATH, "HOME": "/tmp", "LANG": "C.UTF-8", **env}.items():
            command += ["--setenv", name, value]
        caps = ["--core=0", f"--fsize={_allowed(resource.RLIMIT_FSIZE, self.limits.disk)}"]
        # Threads count here too, and a tool may start one per core.
        caps.append(f"--nproc={_allowed(resource.RLIMIT_NPROC, self.limits.processes * 4)}")
        if self.limits.memory:
            caps.append(f"--as={_allowed(resource.RLIMIT_AS, self.limits.memory)}")
        return [*command, "--", "/usr/bin/prlimit", *caps, "--", *argv]

    def _mounts(self) -> list[str]:
        mounts = []
        for system in map(Path, _SYSTEM + _SYSTEM_SETTINGS):
            if system.is_symlink():
                mounts += ["--symlink", str(system.readlink()), str(system)]
            elif system.exists():
                mounts += ["--ro-bind", str(system), str(system)]
        mounts += ["--proc", "/proc", "--dev", "/dev"]
        mounts += ["--size", str(64 * MIB), "--tmpfs", "/dev/shm"]
        mounts += ["--size", str(self.limits.disk), "--tmpfs", "/tmp"]
        binds = dict.fromkeys(self.readable, "--ro-bind") | dict.fromkeys(self.writable, "--bind")
        for path in sorted(binds):  # a folder before what lies in it
            mounts += [binds[path], str(path), str(path)]
        for git in (path / ".git" for path in binds):
            # CI checkouts keep their token in .git/config.
            if git.is_dir() and not git.is_symlink():
                mounts += ["--tmpfs", str(git), "--remount-ro", str(git)]
        return [*mounts, "--remount-ro", "/dev", "--remount-ro", "/"]

    def check(self) -> None:
        """Raises, with the reason, where bubblewrap cannot do its work."""
        probe = self.run(["true"])
        if probe.returncode:
            said = probe.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise SandboxUnavailable(said or f"bwrap exited with {probe.returncode}")


def _allowed(kind: int, cap: int) -> int:
    """The cap, or the lower one that we run under ourselves: prlimit cannot raise that."""
    hard = resource.getrlimit(kind)[1]
    return cap if hard == resource.RLIM_INFINITY else min(cap, hard)


@dataclass(frozen=True)
class NoSandbox:
    """For one's own tree: the same caps on time and output, and no isolation."""

    limits: Limits = Limits()

    def run(
        self, argv: Sequence[str], stdin: bytes = b"", watch: Watcher | None = None
    ) -> Completed:
        return supervise(argv, stdin, os.environ, self.limits, watch)
