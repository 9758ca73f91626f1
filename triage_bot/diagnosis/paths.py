"""From lit's names and a CI machine's paths to paths in the repository."""

import re
from collections.abc import Callable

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
# `/clang/test/`; and `/tools/clang/test/`, as forks of the layout before the monorepo have it
_IN_PROJECT = re.compile(
    rf"(?:^|/)((?:(?:tools|projects)/(?!llvm/))?(?:{_PROJECTS})/"
    r"(?:test|unittests|lib|include|utils)/)"
)
_ROOT_FOLDERS = re.compile(r".*/(?:llvm-project|checkout)/", re.DOTALL)  # up to the last
_SLASHES = re.compile(r"[/\\]++")
_WORD_BREAK = re.compile(r"""[\s"'<=]""")

Exists = Callable[[str], bool]


def slashed(path: str) -> str:
    return _SLASHES.sub("/", path)


def is_safe(path: str) -> bool:
    """Whether this names a file inside a work tree, and can stand in a patch or a command."""
    parts = path.split("/")
    # A byte that is not UTF-8 does no harm, and becomes a question mark here.
    printable = path.encode(errors="replace").decode().isprintable()
    return printable and not any(part.lower() in ("", ".", "..", ".git") for part in parts)


def repository_path(path: str, exists: Exists) -> str | None:
    path = slashed(path)
    parts = path.split("/")[-40:]
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        if (start == 0 or "/" in tail) and is_safe(tail) and exists(tail):
            return tail
    if "/Output/" in path:
        return None
    root = _ROOT_FOLDERS.match(path)
    if project := _IN_PROJECT.search(path, root.end() - 1 if root else 0):
        return path[project.start(1) :]
    return path[root.end() :] if root else None


def path_in_suite(suite: str, root: str, in_suite: str, exists: Exists) -> str | None:
    """A test's path, given where the log has its suite. That beats a guess from its name."""
    path = f"{root}/{in_suite}"
    usual = SUITE_ROOTS.get(suite, "")
    if found := repository_path(path, exists):
        # Folders above the checkout may look like a project's too: `/home/llvm/test/src/mlir/test`.
        too_long = usual and found.endswith(f"/{usual}/{in_suite}") and found.count("/test/") > 1
        return f"{usual}/{in_suite}" if too_long and not exists(found) else found
    *above, folder = slashed(root).split("/")
    project = usual.partition("/")[0]
    # A release's tarball unpacks `llvm` as `llvm-21.1.8.src`, and the usual path holds.
    if not project or not above or above[-1].startswith(project) or not folder.startswith("test"):
        return None
    return "/".join([*(above[-2:] if above[-2:-1] == ["tools"] else []), folder, in_suite])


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
