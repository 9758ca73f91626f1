"""The sandbox: no network, no secrets, and nothing writable but a capped /tmp."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType

from triage_bot.errors import TriageError
from triage_bot.parsers.limits import MIB
from triage_bot.sandbox.mounts import SYSTEM
from triage_bot.sandbox.process import Completed, Limits, Process, supervise

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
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
_MAX_ENTRIES = 500  # bwrap takes 9,000 arguments
_NO_ENV: Mapping[str, str] = MappingProxyType({})


class SandboxUnavailable(TriageError):
    def __init__(self, cause: str) -> None:
        self.problem = f"the sandbox is unavailable ({cause})"  # for callers with other advice
        super().__init__(cause)  # pickle calls us again with these arguments

    def __str__(self) -> str:
        advice = "see `triage-bot doctor`, or pass --no-sandbox if the tree is your own"
        return f"{self.problem}; {advice}"


@dataclass(frozen=True)
class Sandbox:
    """Paths appear inside where they are outside."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    limits: Limits = Limits()
    links: Mapping[Path, Path] = field(default_factory=dict)  # made anew inside
    scratch: tuple[Path, ...] = ()  # readable folders that take new files, seen only inside

    def run(
        self,
        argv: Sequence[str],
        stdin: bytes = b"",
        env: Mapping[str, str] = _NO_ENV,
        cwd: Path | str = "/tmp",
    ) -> Completed:
        # --clearenv is not enough: /proc/1/environ shows the variables of bwrap itself.
        return supervise(self.command(argv, env, cwd), stdin, {}, self.limits)

    def start(self, argv: Sequence[str], env: Mapping[str, str]) -> Process:
        return Process(self.command(argv, env, "/tmp"), {}, self.limits)

    def command(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path | str) -> list[str]:
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise SandboxUnavailable("bubblewrap is not installed")
        command = [bwrap, *_ISOLATION, *self._mounts(), "--chdir", str(cwd)]
        for name, value in {"PATH": SYSTEM_PATH, "HOME": "/tmp", "LANG": "C.UTF-8", **env}.items():
            command += ["--setenv", name, value]
        caps = ["--core=0", f"--fsize={_allowed('FSIZE', self.limits.disk)}"]
        # Threads count here too, and a tool may start one per core.
        caps.append(f"--nproc={_allowed('NPROC', self.limits.processes * 4)}")
        if memory := self.limits.memory:
            # qemu reserves 4 GiB of addresses for a 32-bit program, so a process may raise its soft
            # limit by that much. --data still caps its private, writable memory. Shared or
            # read-only mappings escape --data, but `Process` caps all that is resident.
            caps.append(f"--as={_allowed('AS', memory)}:{_allowed('AS', memory + 2**32)}")
            caps.append(f"--data={_allowed('DATA', memory)}")
        return [*command, "--", "/usr/bin/prlimit", *caps, "--", *argv]

    def _mounts(self) -> list[str]:
        mounts = []
        for system in map(Path, SYSTEM + _SYSTEM_SETTINGS):
            if system.is_symlink():
                mounts += ["--symlink", str(system.readlink()), str(system)]
            elif system.exists():
                mounts += ["--ro-bind", str(system), str(system)]
        mounts += ["--proc", "/proc", "--dev", "/dev"]
        mounts += ["--size", str(64 * MIB), "--tmpfs", "/dev/shm"]
        mounts += ["--size", str(self.limits.disk), "--tmpfs", "/tmp"]
        binds = dict.fromkeys(self.readable, "--ro-bind")
        binds |= dict.fromkeys(self.writable, "--bind")
        for path in sorted(binds):  # a folder before what lies in it
            mounts += [binds[path], str(path), str(path)]
        for link, target in sorted(self.links.items()):
            mounts += ["--symlink", str(target), str(link)]
        for folder in self.scratch:
            mounts += _scratch_folder(folder)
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


def _scratch_folder(folder: Path) -> list[str]:
    """A small disk in the folder's place, with what the folder holds put back read-only."""
    mounts = ["--size", str(16 * MIB), "--tmpfs", str(folder)]
    for entry in sorted(folder.iterdir())[:_MAX_ENTRIES]:
        if entry.is_symlink():  # binding it would open what it points at
            mounts += ["--symlink", str(entry.readlink()), str(entry)]
        elif entry.name != "Output" and not entry.name.startswith("."):
            mounts += ["--ro-bind-try", str(entry), str(entry)]
    return mounts


def _allowed(kind: str, cap: int) -> int:
    """The cap, or the lower one that we run under ourselves: prlimit cannot raise that."""
    import resource  # Windows has none

    hard = resource.getrlimit(getattr(resource, f"RLIMIT_{kind}"))[1]
    return cap if hard == resource.RLIM_INFINITY else min(cap, hard)
