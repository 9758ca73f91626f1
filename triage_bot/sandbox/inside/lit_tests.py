"""Runs tests one at a time, with the build's own lit and suite configurations."""

from __future__ import annotations

import contextlib
import gc
import importlib
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .recorder import Recorder, run_line_of
from .scripts import run_script
from .serve import Litter, Setup
from .shadow import Shadow

_CONFIGS = ("lit.site.cfg.py", "lit.site.cfg", "lit.cfg.py", "lit.cfg")
_MAX_OUTPUT = 2 << 20


class CannotLoad(Exception):
    """A configuration file failed: the folder that it is for, and what it said."""


class Tests:
    def __init__(self, lit_config: Any, setup: Setup, litter: Litter) -> None:
        self._discovery = importlib.import_module("lit.discovery")
        self._runner = importlib.import_module("lit.TestRunner")
        self._worker = importlib.import_module("lit.worker")
        self._substitute = self._runner.applySubstitutions
        self._lit_config, self._setup, self._litter = lit_config, setup, litter
        lit_config.params.setdefault("output_limit", str(_MAX_OUTPUT))
        # lit looks a configuration up by its real path, and CMake may have named it through a link.
        known = lit_config.params.get("config_map") or {}
        self._config_map = {os.path.realpath(config): site for config, site in known.items()}
        lit_config.params["config_map"] = self._config_map
        self._shadow = Shadow(setup.checkout, setup.scratch / "llvm-project")
        self._roots: dict[Path, Path | None] = {}
        self._suites: dict[Path, Any] = {}
        self._local_configs: dict[Any, Any] = {}
        self._unloadable: dict[Path, CannotLoad] = {}

    def handle(self, request: dict[str, Any], folder: Path) -> dict[str, Any]:
        try:
            if request["kind"] == "list":
                return {"tests": dict(self._list(Path(request["path"])))}
            texts = {request["path"]: request["text"], **request.get("others", {})}
            with self._shadow.holding(texts):
                if request["kind"] == "script":
                    script = self._setup.checkout / request["script"]
                    copy = self._shadow.root / request["path"]
                    reply = run_script(script, copy, request["outputs"], folder)
                else:
                    reply = self._run(request, folder)
        except CannotLoad as error:
            return {"unloadable": [*map(str, error.args)]}
        return {**reply, "dirty": self._shadow.damaged}

    def _run(self, request: dict[str, Any], folder: Path) -> dict[str, Any]:
        test = self._test(Path(request["path"]))
        if not test:
            return {"code": "EXCLUDED"}
        recorder, part = Recorder(folder), request.get("lines")
        every_line: list[int | None] = []
        copy = self._shadow.root / request["path"]
        text = copy.read_bytes() if part else None

        def substitute(*args: Any, **kwargs: Any) -> list[str]:
            lines: list[str] = self._substitute(*args, **kwargs)
            if part:
                every_line.extend(map(run_line_of, lines))
                lines = [line for line in lines if run_line_of(line) in part]
            if not request["record"] or _expected_to_fail(test):
                return lines
            mode = "skip" if request["record"] == "unchecked" else "go-on"
            return recorder.rewrite(lines, "stop" if test.allowed_retries else mode)

        self._runner.applySubstitutions = substitute  # type: ignore[attr-defined]
        test.setResult(self._worker._execute(test, self._lit_config))
        code = test.result.code.name
        output = recorder.hide(test.result.output or "")[-_MAX_OUTPUT:]
        output = output.replace(str(self._shadow.root), str(self._setup.checkout))
        reply = {
            "code": code,
            "output": output.replace(str(folder / "build"), str(self._setup.build)),
            "commands": recorder.commands,
        }
        failed = code == "FAIL" or (code == "PASS" and not recorder.all_passed())
        if failed or part or request["record"] in ("always", "unchecked"):
            reply["outputs"] = recorder.outputs()
        if part and copy.is_file() and copy.read_bytes() == text:
            reply.update(lines=every_line, left=self._left_by(test, folder, recorder))
        return reply

    def _left_by(self, test: Any, folder: Path, recorder: Recorder) -> list[str]:
        """The files that its RUN lines have written, with `%t` for what that stands for."""
        stem = self._runner.getTempPaths(test)[1]
        files = (each for each in folder.rglob("*") if not (each.is_dir() or recorder.made(each)))
        names = (str(file).replace(f"{stem}.tmp", "%t") for file in files)
        return [name for name in names if name != f"{stem}.script"]

    def _test(self, path: Path) -> Any:
        root = self._root_of(path.parent)
        if root is None:
            return None
        suite = self._suite(root)
        parts = path.relative_to(root).parts
        found = self._loading(
            path.parent,
            lambda: list(
                self._discovery.getTestsInSuite(
                    suite, parts, self._lit_config, {}, self._local_configs
                )
            ),
        )
        return found[0] if found else None

    def _list(self, path: Path) -> Iterator[tuple[str, str]]:
        """The path and name of each test file that lit finds under a path."""
        root = self._root_of(path)
        if root is None:
            if (self._setup.checkout / path / "test").is_dir():  # a project, such as `clang`
                yield from self._list(path / "test")
            return
        if not (self._setup.checkout / path).is_dir():
            test = self._test(path)
            if test:
                yield path.as_posix(), test.getFullName()
            return
        suite, parts = self._suite(root), path.relative_to(root).parts
        config = self._loading(
            path,
            lambda: self._discovery.getLocalConfig(
                suite, parts, self._lit_config, self._local_configs
            ),
        )
        if not config.test_format or getattr(config, "standalone_tests", False):
            return
        for test in config.test_format.getTestsInDirectory(suite, parts, self._lit_config, config):
            yield root.joinpath(*test.path_in_suite).as_posix(), test.getFullName()
        for entry in sorted(os.scandir(self._setup.checkout / path), key=lambda entry: entry.name):
            skipped = entry.name in ("Output", "Unit", ".git") or entry.name in config.excludes
            if entry.is_dir(follow_symlinks=False) and not skipped:
                yield from self._list(path / entry.name)

    def _root_of(self, path: Path) -> Path | None:
        """The folder of the suite that the path is in."""
        if path not in self._roots:
            if any((self._setup.checkout / path / name).exists() for name in _CONFIGS):
                self._roots[path] = path
            else:
                self._roots[path] = self._root_of(path.parent) if path.parts else None
        return self._roots[path]

    def _suite(self, root: Path) -> Any:
        """Loads the suite as lit would, then moves its source and output folders."""
        if root not in self._suites:
            source = str(self._setup.checkout / root)
            known = [str(Path(key).parent) for key in self._config_map]
            if source not in known:  # the build was made from another checkout
                source = next((each for each in known if each.endswith(f"/{root}")), source)
            try:
                suite = self._loading(
                    root, lambda: self._discovery.getTestSuite(source, self._lit_config, {})[0]
                )
            except CannotLoad:
                if known and source not in known:
                    raise CannotLoad(root, "") from None
                raise
            self._shadow.make_folder(root)
            suite.source_root = suite.config.test_source_root = str(self._shadow.root / root)
            # The same place in our folder as in the build, so that commands read as lit's own do.
            place = os.path.relpath(suite.exec_root, self._setup.build)
            output = self._setup.scratch / "work/build" / ("test" if ".." in place else place)
            suite.exec_root = suite.config.test_exec_root = str(output)
            suite.test_times = None
            self._suites[root] = suite
            gc.freeze()  # all that is loaded by now stays, so no collection need visit it
        return self._suites[root]

    def _loading(self, folder: Path, load: Callable[[], Any]) -> Any:
        """lit prints why a configuration failed, and exits."""
        if folder not in self._unloadable:
            said = io.StringIO()
            errors = self._lit_config.numErrors
            with contextlib.redirect_stderr(said), contextlib.suppress(SystemExit):
                loaded = load()
                self._litter.accept()  # a configuration may make files as it loads
                if self._lit_config.numErrors == errors:
                    return loaded
            last = said.getvalue().strip().rpartition("\n")[2]
            self._unloadable[folder] = CannotLoad(folder, last or "its configuration exited")
        raise self._unloadable[folder]


def _expected_to_fail(test: Any) -> bool:
    with contextlib.suppress(ValueError):  # lit reports a malformed XFAIL itself
        return bool(test.isExpectedToFail())
    return True
