"""Runs inside the sandbox, as a script with only the standard library.

Reads one request as JSON, and answers with one JSON line per test. Tests run in a shadow of the
checkout: private copies of them, among links to everything else.
"""

import contextlib
import functools
import gc
import glob
import importlib
import json
import os
import signal
import subprocess
import sys
import traceback
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

Request = dict[str, Any]

_CONFIGS = ("lit.site.cfg.py", "lit.site.cfg", "lit.cfg.py", "lit.cfg")
_MAX_TEXT = 32 << 20
_MAX_OUTPUT = 2 << 20

# Loads the suite as lit would, then moves its source and output folders.
_SITE_CONFIG = """
import lit.discovery, os
known = lit_config.params.get("config_map") or {{}}
root = {root!r}
if not any(os.path.dirname(key) == root for key in known):
    # The build was made from another checkout.
    root = next((d for d in map(os.path.dirname, known) if d.endswith({tail!r})), root)
vars(config).update(vars(lit.discovery.getTestSuite(root, lit_config, {{}})[0].config))
config.test_source_root = {source!r}
config.test_exec_root = {output!r}
"""

# Stands before FileCheck in a RUN line. It always succeeds, so that later RUN lines run too.
_CAPTURE = """#!/bin/sh
n=0
while [ -e "$1.$n.args" ]; do n=$((n + 1)); done
record=$1.$n
shift
printf '%s\\0' "$@" > "$record.args"
file= previous=
for argument; do
    case $previous in -input-file | --input-file) file=$argument ;; esac
    case $argument in -input-file=* | --input-file=*) file=${argument#*=} ;; esac
    previous=$argument
done
if [ -n "$file" ]; then cat -- "$file"; else cat; fi > "$record.input"
"$@" --dump-input=never < "$record.input" 2> "$record.errors"
echo $? > "$record.status"
"""


def answer(path: str, **fields: object) -> None:
    sys.stdout.write(json.dumps({"path": path, **fields}) + "\n")
    sys.stdout.flush()


def read(file: Path, limit: int = _MAX_TEXT) -> str:
    """The file's end, which is where errors are."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - limit, 0))
        return stream.read().decode(errors="replace")


def cost(test: str) -> int:
    """A guess at its time. Starting a tool costs about as much as 20 kB of test."""
    return test.count("RUN:") * (len(test) + 20_000)


def make_shadow(checkout: Path, shadow: Path, files: dict[str, str]) -> None:
    folders = {folder for path in files for folder in Path(path).parents}
    for folder in sorted(folders):
        (shadow / folder).mkdir(exist_ok=True)
    for path, text in files.items():
        (shadow / path).write_bytes(text.encode())
    for folder in folders:
        real, private = f"{checkout / folder}/", f"{shadow / folder}/"
        for name in {*os.listdir(real)} - {*os.listdir(private), ".git"}:  # noqa: PTH208
            os.symlink(real + name, private + name)  # noqa: PTH211


def run_lit(request: Request, checkout: Path, scratch: Path) -> None:
    capture = scratch / "capture"
    capture.mkdir()
    (capture / "run").write_text(_CAPTURE)
    files = {
        path: text.replace(request["token"], f"sh {capture}/run {capture}/{index}")
        for index, (path, text) in enumerate(request["files"].items())
    }
    make_shadow(checkout, scratch / "llvm-project", files)
    suites: dict[Path, list[str]] = {}
    for path in files:
        roots = (
            p for p in Path(path).parents if any((checkout / p / c).exists() for c in _CONFIGS)
        )
        if root := next(roots, None):
            suites.setdefault(root, []).append(path)
        else:
            answer(path, error="it is in no lit suite")
    indices = {path: index for index, path in enumerate(files)}
    for number, (root, paths) in enumerate(suites.items()):
        names = {Path(path).relative_to(root).as_posix(): path for path in paths}
        output = scratch / f"build{number}" / "test"
        output.mkdir(parents=True)
        (output / "lit.site.cfg.py").write_text(
            _SITE_CONFIG.format(
                root=str(checkout / root),
                tail=f"/{root}",
                source=str(scratch / "llvm-project" / root),
                output=str(output),
            )
        )
        # lit starts the slowest tests first.
        times = (f"{cost(files[path])} {name}\n" for name, path in names.items())
        (output / ".lit_test_times.txt").write_text("".join(times))
        results, complaint = call_lit(request, output, list(names))
        for result in results:
            if path := names.pop(result["name"].partition(" :: ")[2], ""):
                calls = (
                    captured(capture, indices[path])
                    if files[path] != request["files"][path]
                    else []
                )
                text = (result.get("output") or "")[-_MAX_OUTPUT:]
                answer(path, code=result["code"], output=text, calls=calls)
        for path in names.values():
            answer(path, error=f"lit did not run it: {complaint}")


def call_lit(request: Request, output: Path, names: list[str]) -> tuple[list[Request], str]:
    report, log = output / "results.json", output / "lit.log"
    options = [f"-j{request['jobs']}", f"--timeout={request['seconds']}", f"-o{report}"]
    options.append(f"-Doutput_limit={_MAX_OUTPUT}")
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            [f"{request['build']}/bin/llvm-lit", *options, *(str(output / n) for n in names)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as lit,
    ):
        for line in lit.stdout or ():
            if line.endswith(b")\n") and b" :: " in line:
                answer("")  # progress
    if not report.exists():
        return [], read(log, 2000).strip().rpartition("\n")[2]
    return json.loads(report.read_bytes())["tests"], "it is not among the suite's tests"


def captured(capture: Path, index: int) -> list[Request]:
    return [
        {
            "line": int(status.name.split(".")[1]),
            "arguments": read(status.with_suffix(".args")).split("\0")[1:-1],
            "input": read(status.with_suffix(".input")),
            "errors": read(status.with_suffix(".errors"), _MAX_OUTPUT),
            "passed": read(status).strip() == "0",
        }
        for status in sorted(capture.glob(f"{index}.*.status"))
    ]


def run_updaters(request: Request, checkout: Path, scratch: Path) -> None:
    """Forks once per test: starting Python anew would cost more than most scripts' work."""
    shadow = scratch / "llvm-project"
    make_shadow(checkout, shadow, request["files"])
    sys.path.insert(0, str(checkout / "llvm/utils"))
    for module in ("common", "asm", "isel", "mir"):
        with contextlib.suppress(Exception):  # the script's own import reports it, per test
            importlib.import_module(f"UpdateTestChecks.{module}")
    for script in set(request["scripts"].values()):
        with contextlib.suppress(Exception):
            compiled(checkout / script)
    gc.disable()  # each child lives for a moment, and collecting would copy its parent's memory
    waiting = sorted(request["files"], key=lambda path: cost(request["files"][path]))
    running: dict[int, tuple[str, Path]] = {}
    while waiting or running:
        if waiting and len(running) < request["jobs"]:
            path = waiting.pop()
            log = scratch / f"updater{len(waiting)}.log"
            if not (pid := os.fork()):
                os._exit(update(checkout / request["scripts"][path], shadow / path, log, request))
            running[pid] = path, log
            continue
        pid, status = os.wait()
        path, log = running.pop(pid)
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # a tool that hangs outlives its script
        code = os.waitstatus_to_exitcode(status)
        try:
            if code == -signal.SIGALRM:
                answer(path, error=f"it ran longer than {request['seconds']} s")
            elif code:  # the copy may be half written
                answer(path, error=f"it exited with status {code}", output=read(log, 20_000))
            elif not (shadow / path).is_file() or (shadow / path).stat().st_size > _MAX_TEXT:
                answer(path, error="it left no test file of a usable size")
            else:
                answer(path, text=(shadow / path).read_bytes().decode(), output=read(log, 20_000))
        except (OSError, UnicodeDecodeError) as error:
            answer(path, error=f"its result cannot be read: {error}")


@functools.cache
def compiled(script: Path) -> CodeType:
    return compile(script.read_bytes(), script, "exec")


def update(script: Path, test: Path, log: Path, request: Request) -> int:
    """In the forked child: becomes the script."""
    try:
        os.setpgid(0, 0)
        signal.alarm(request["seconds"])
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 1)
        os.dup2(1, 2)
        log.with_suffix("").mkdir()
        os.chdir(log.with_suffix(""))  # scripts leave files named `%t.out` where they run
        sys.argv = [str(script), glob.escape(str(test))]
        sys.modules["__main__"] = main = ModuleType("__main__")
        main.__file__ = str(script)
        exec(compiled(script), vars(main))
    except SystemExit as stop:
        return 1 if stop.code else 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def main() -> None:
    request = json.load(sys.stdin)
    scratch = Path(request["scratch"])
    # Of our packages, lit sees only psutil, which its --timeout needs.
    links = scratch / "python"
    links.mkdir(parents=True)
    (links / "psutil").symlink_to(request["psutil"])
    (links / "python3").symlink_to(sys.executable)
    os.environ["PYTHONPATH"] = str(links)
    os.environ["PATH"] = os.pathsep.join(
        [f"{request['build']}/bin", str(links), os.environ["PATH"]]
    )
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ.pop("LIT_OPTS", None)
    os.chdir(scratch)
    action = run_updaters if "scripts" in request else run_lit
    action(request, Path(request["checkout"]), scratch)


if __name__ == "__main__":
    main()
