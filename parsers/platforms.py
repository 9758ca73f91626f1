"""The one table of platforms, however a job, an artifact, a comment or a file spells them."""

import re

# Each operating system, and the processor that is meant when none is named.
_SYSTEMS = {"Linux": "x64", "Windows": "x64", "macOS": "AArch64", "AIX": None}
_SPELLINGS = {
    "linux": "Linux", "ubuntu": "Linux",
    "windows": "Windows",
    "macos": "macOS", "darwin": "macOS",
    "aix": "AIX",
    "x64": "x64", "x86_64": "x64", "x86-64": "x64", "amd64": "x64",
    "arm64": "AArch64", "aarch64": "AArch64",
}  # fmt: skip
# A green report seldom says where it ran.
DEFAULT = "Linux x64"

# `linux` and `x86_64` in `results-linux-x86_64.xml`, but nothing in `prolinux`
_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(_SPELLINGS)})(?![a-z])", re.IGNORECASE | re.ASCII)
# `Compute macOS Projects`, which only chooses what another job builds
_CHOOSES = re.compile(r"\b(?:compute|detect|determine|select|prepare)\b", re.IGNORECASE)
_TESTS = re.compile(r"\b(?:and|&) (?:test|check)", re.IGNORECASE)


def platform_named(text: str) -> str | None:
    """What a title or a path says, in our spelling: `Linux` for `linux.xml`.

    A processor counts only beside a system, since `AArch64.log` may be a target's tests.
    """
    for part in reversed(text.split("/")):
        system, processor = _words(part)
        if system:
            return " ".join(filter(None, (system, processor)))
    return None


def platform_of(text: str) -> str | None:
    """The one name of the platform, to compare by: `Linux x64` for both `Linux` and `linux-amd64`.

    Premerge calls its Windows machine `Windows`, and a Linux one by its processor alone.
    """
    system, processor = _words(text)
    if not system and not processor:
        return None
    system = system or "Linux"
    name = " ".join(filter(None, (system, processor or _SYSTEMS[system])))
    return "Windows" if name == "Windows x64" else name


def system_of(platform: str) -> str | None:
    """The operating system alone."""
    return _words(platform)[0]


def is_test_job(name: str) -> bool:
    """Whether a CI job of this name may run tests."""
    return not _CHOOSES.search(name) or bool(_TESTS.search(name))


def _words(text: str) -> tuple[str | None, str | None]:
    """The last system and the last processor that the text names."""
    words = [_SPELLINGS[word.lower()] for word in reversed(_WORD.findall(text))]
    return (
        next((word for word in words if word in _SYSTEMS), None),
        next((word for word in words if word not in _SYSTEMS), None),
    )
