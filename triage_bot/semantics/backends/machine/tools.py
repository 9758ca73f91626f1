"""The emulators and the linker on this machine."""

import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from triage_bot.targets.abis import all_abis
from triage_bot.targets.abis.abi import Abi

_RECENT_QEMU = 9  # Debian 12's 7.2 lacks LSX, LASX and RISC-V's `-cpu max`


def runs_natively(abi: Abi) -> bool:
    """Not i686's code, since a kernel need not support it. That is only tried second."""
    return may_run_natively(abi) and abi.host == abi.qemu


def may_run_natively(abi: Abi) -> bool:
    return sys.platform == "linux" and platform.machine() == abi.host


def emulator_name(abi: Abi) -> str:
    return f"qemu-{abi.qemu}"


def emulator(abi: Abi) -> Path | None:
    return _on_path(emulator_name(abi)) or _on_path(f"{emulator_name(abi)}-static")


def linker(build: Path | None) -> Path | None:
    """The machine's own if it is recent, since the change under test may have broken its lld."""
    built = build / "bin/ld.lld" if build and (build / "bin/ld.lld").is_file() else None
    return _newest_linker() or built or _on_path("ld.lld")


def programs() -> tuple[Path, ...]:
    """What the sandbox must be able to run."""
    found = (linker(None), *map(emulator, all_abis()))
    return tuple(dict.fromkeys(path for path in found if path))


def advice(build: Path | None) -> Iterator[tuple[str, str]]:
    """For `doctor`: each tool, with "ok" or "note" and what to install."""
    if found := linker(build):
        yield "ok", f"{found}, which links assembly for the behaviour check"
    else:
        yield "note", "no ld.lld, so all assembly stays unchecked: apt-get install lld"
    ready, missing, old = list[str](), list[str](), list[str]()
    for abi in {abi.qemu: abi for abi in all_abis()}.values():
        found = emulator(abi)
        if runs_natively(abi):
            yield "ok", f"{abi.name} code runs natively"
        (missing if not found else old if is_old(found) else ready).append(emulator_name(abi))
    if ready:
        yield "ok", f"emulators that run assembly: {', '.join(ready)}"
    if missing:
        remedy = "apt-get install qemu-user"
        yield "note", f"no {', '.join(missing)}, so code that needs one stays unchecked: {remedy}"
    if old:
        remedy = "on Debian 12, install qemu-user from bookworm-backports"
        yield (
            "note",
            f"code with newer extensions stays unchecked under the old {', '.join(old)}: {remedy}",
        )


def _on_path(name: str) -> Path | None:
    found = shutil.which(name)
    return Path(found) if found else None


def _newest_linker() -> Path | None:
    """Debian names them ld.lld-22. Before 18, lld lacks some of LoongArch's relocations."""
    versions = (f"ld.lld-{version}" for version in range(40, 17, -1))
    return next(filter(None, map(_on_path, versions)), None)


@cache
def is_old(qemu: Path) -> bool:
    said = subprocess.run([qemu, "--version"], capture_output=True, text=True, check=False).stdout
    match = re.search(r"version (\d+)", said)
    return not match or int(match[1]) < _RECENT_QEMU
