"""A CI machine's command or message, as it reads from the root of the reader's own checkout."""

from dataclasses import dataclass

import regex

from triage_bot.diagnosis.paths import repository_path, slashed

_START = r"(?:[A-Za-z]:)?[/\\]"
_REST = r"""[^\s"'<>|;:,=()]*+"""
# An absolute path, also in `-I/src/include`; but not the `/a/b` of `s/a/b/` or `http://a/b`
_PATH = regex.compile(rf"(?:(?<![\w./\\%~}}-])|(?<=(?<!\S)-[A-Za-z]{{1,12}})){_START}{_REST}")
# `/b/bin/llc` as a word of its own, unlike `--ld-path=/opt/bin/ld.lld`
_TOOL = regex.compile(
    rf"""(?<=^|[\s(]["']?|^["'])({_START}[^\s"'<>|;]{{0,500}}?)[/\\]++(?:\.[/\\]++)?bin[/\\]++"""
    r"(filecheck|not|count|split-file|opt|llc|lli|bbc|tco|yaml2obj|obj2yaml|wasm-ld|(?:ld\d*+\.)?lld"
    r"|(?:clang|flang|lld|lldb|llvm|mlir|fir)[\w+-]*+)"
    r"""(?:\.exe)?(?=[\s"':]|$)""",
    regex.IGNORECASE,
)
# The folder above `test/CodeGen/Output/a.ll.tmp` or `tools/clang/test/Sema/Output/a.c.tmp`
_TEMPORARY = regex.compile(r"(.+?)(?:/tools/\w++)?/test/(?:[^/]++/){0,20}?Output/")
# `/opt/python/bin/python3.12`, `C:/Python312/python.exe`
_PYTHON = regex.compile(r"/(?:bin/python[\d.]*+|python[\d.]*\.exe)$", regex.IGNORECASE)
_CHANGES_FOLDER = regex.compile(r"(?:^|[;&(]\s*+)(?:cd|pushd)\s")
_SYSTEM = ("", "/usr", "/usr/local")


@dataclass(frozen=True)
class Roots:
    """Where the checkout and the build were. Only paths under these two are ever rewritten."""

    source: str | None = None
    build: str | None = None
    tools: str | None = None  # the folder above `bin`, which is the build's as a rule

    def command(self, text: str) -> str:
        """To run from the checkout's root, with the build in `build`."""
        if not _CHANGES_FOLDER.search(text):
            return _PATH.sub(lambda path: self._local(path[0]) or path[0], text)

        def absolute(path: regex.Match[str]) -> str:
            local = self._local(path[0])
            return path[0] if not local else local if local == "python3" else f"$top/{local}"

        rewritten = _PATH.sub(absolute, text)
        return rewritten if rewritten == text else f"(top=$PWD; {rewritten})"

    def message(self, text: str) -> str:
        """A message is only read, so a path of llvm-project's shape is shortened on that alone."""

        def short(path: regex.Match[str]) -> str:
            return self._local(path[0]) or repository_path(path[0], lambda _: False) or path[0]

        return _PATH.sub(short, text)

    def _local(self, spelled: str) -> str | None:
        path = slashed(spelled).replace("/./", "/")
        tools = self.tools and f"{self.tools}/bin"
        roots = [(tools, "build/bin"), (self.source, ""), (self.build, "build")]
        for root, local in sorted(roots, key=lambda pair: -len(pair[0] or "")):
            if root and f"{path}/".lower().startswith(f"{root}/".lower()):
                rest = path[len(root) :]
                rest = rest.removesuffix(".exe") if local == "build/bin" else rest
                return f"{local}{rest}".lstrip("/") or "."
        return "python3" if _PYTHON.search(path) and not path.startswith("/usr/bin/") else None


def find_roots(text: str, test_path: str | None) -> Roots:
    """From the paths in a test's command and errors. `test_path` is from the repository's root."""
    text = text[:100_000]
    paths = [slashed(path).replace("/./", "/") for path in dict.fromkeys(_PATH.findall(text))]
    source = _source(paths, test_path) if test_path else None
    found = [
        (slashed(folder), tool.lower())
        for folder, tool in _TOOL.findall(text)
        if folder not in _SYSTEM and not regex.search(r"[/\\](?:Inputs|Output)\b", folder)
    ]
    # A compiler may be an installed one, but FileCheck is nearly always the build's.
    tools = next((folder for folder, tool in found if tool == "filecheck"), None)
    tools = tools or (found[0][0] if found and source else None)
    temporary = next((match[1] for path in paths if (match := _TEMPORARY.match(path))), None)
    under_tools = tools and any(
        path.startswith(f"{tools}/") and "/Output/" in path for path in paths
    )
    return Roots(source, tools if under_tools or not temporary else temporary, tools)


def _source(paths: list[str], test_path: str) -> str | None:
    """What stands before the test's path; or else before its folder, as in `%S/Inputs`."""
    parts = test_path.split("/")
    for length in range(len(parts), 1, -1) or [1]:
        tail = f"/{'/'.join(parts[:length])}/"
        for path in paths:
            root, found, rest = f"{path}/".rpartition(tail)
            if found and "Output/" not in rest:
                return root
    return None
