"""From lit's names and a CI machine's paths to paths in the repository."""

from collections.abc import Callable

import regex

from triage_bot.parsers.records import name_key

SUITE_ROOTS = {
    "LLVM": "llvm/test",
    "Clang": "clang/test",
    "Clang Tools": "clang-tools-extra/test",
    "MLIR": "mlir/test",
    "Flang": "flang/test",
    "lld": "lld/test",
    "Polly": "polly/test",
    "BOLT": "bolt/test",
    "lldb-shell": "lldb/test/Shell",
    "lldb-api": "lldb/test/API",
    "cross-project-tests": "cross-project-tests",
}
_PROJECTS = (
    "llvm|clang|clang-tools-extra|mlir|flang|flang-rt|lld|lldb|polly|bolt|compiler-rt|libc|libclc"
    "|libcxx|libcxxabi|libunwind|openmp|offload"
)
_IN_PROJECT = regex.compile(rf"(?:^|/)((?:{_PROJECTS})/(?:test|unittests|lib|include|utils)/)")
_ROOT_FOLDERS = regex.compile(r"(?r)/(?:llvm-project|checkout)/")
_SLASHES = regex.compile(r"[/\\]++")
_WORD_BREAK = regex.compile(r"""[\s"'<=]""")
_PATH = regex.compile(r"""(?<![\w./\\%-])(?:[A-Za-z]:)?[/\\][^\s"'<>|;:()]++""")
_BUILT_TESTS = regex.compile(r"/((?:tools/\w++/)?test/)")

Exists = Callable[[str], bool]


def slashed(path: str) -> str:
    return _SLASHES.sub("/", path)


def is_safe(path: str) -> bool:
    """Whether this names a file inside a work tree, and can stand in a patch or a command."""
    parts = path.split("/")
    return path.isprintable() and not any(part.lower() in ("", ".", "..", ".git") for part in parts)


def repository_path(path: str, exists: Exists) -> str | None:
    path = slashed(path)
    parts = path.split("/")[-40:]
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        if (start == 0 or "/" in tail) and is_safe(tail) and exists(tail):
            return tail
    if "/Output/" in path:
        return None
    if project := _IN_PROJECT.search(path):
        return path[project.start(1) :]
    if root := _ROOT_FOLDERS.search(path):
        return path[root.end() :]
    return None


def find_in_output(name: str, output: str) -> tuple[str, str] | None:
    """The suite's folder and the test's path in it, as the test's own output spells them."""
    suite, _, path = name.partition(" :: ")
    depth = path.count("/") + 1
    text = output[:100_000]
    text = slashed(text) if "\\" in text[:2000] else text
    ending = "/" + path.rpartition("/")[2]
    at = 0
    for _ in range(20):
        at = text.find(ending, at) + len(ending)
        if at < len(ending):
            break
        root, *parts = text[max(at - 1000, 0) : at].rsplit("/", depth)
        spelled = "/".join(parts)
        # What goes on is a temporary file, such as Output/a.ll.tmp.
        if text[at : at + 1] != "." and name_key(f"{suite} :: {spelled}") == name_key(name):
            return _WORD_BREAK.split(root)[-1], spelled
    return None


def lit_name_of(path: str) -> str | None:
    """The name that lit gives the test at this path."""
    for suite, root in SUITE_ROOTS.items():
        if path.startswith(f"{root}/"):
            return f"{suite} :: {path.removeprefix(f'{root}/')}"
    return None


def shorten(text: str) -> str:
    """The same text with paths from the repository root, taking the build to be `build`."""

    def local(match: regex.Match[str]) -> str:
        path = slashed(match[0])
        if path.startswith(("/usr/bin/", "/bin/", "/dev/")):
            return match[0]
        folder, _, name = path.removesuffix(".exe").rpartition("/")
        if name.lower().startswith("python"):
            return "python3"
        if folder.endswith("/bin"):
            return f"build/bin/{name}"
        if "/Output/" in path and (built := _BUILT_TESTS.search(path)):
            return f"build/{path[built.start(1) :]}"
        return repository_path(path, lambda _: False) or match[0]

    return _PATH.sub(local, text)
