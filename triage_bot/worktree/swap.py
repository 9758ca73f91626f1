"""Replaces all of some files, or none.

This runs as a process of its own, outside the terminal's session, so that it still finishes when
the command that started it is killed.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def swap(texts: Mapping[Path, str]) -> None:
    """Raises OSError, with the file's name, if one cannot be replaced."""
    pipe = subprocess.PIPE
    child = subprocess.Popen(
        [sys.executable, "-IS", __file__], stdin=pipe, stdout=pipe, start_new_session=True
    )
    # Not subprocess.run, which kills its child on Ctrl-C.
    said, _ = child.communicate(json.dumps({str(f): text for f, text in texts.items()}).encode())
    if said:
        raise OSError(*json.loads(said))
    if child.returncode:
        raise ChildProcessError("writing the files was cut off; `apply --undo` puts them back")


def _beside(file: Path, what: str) -> Path:
    """lit takes no file that starts with a dot for a test."""
    return file.with_name(f".{file.name}.triage-bot-{what}")


def _replace_all(texts: Mapping[Path, str]) -> None:
    replaced: list[Path] = []
    try:
        # Whatever needs room on the disk comes first. Renaming needs none.
        for file, text in texts.items():
            for what, content in (
                ("old", file.read_bytes()),
                ("new", text.encode(errors="surrogateescape")),
            ):
                _beside(file, what).unlink(missing_ok=True)
                with _beside(file, what).open("xb") as stream:
                    stream.write(content)
                shutil.copymode(file, _beside(file, what))
        for file in texts:
            _beside(file, "new").replace(file)
            replaced.append(file)
    except OSError as error:
        for done in replaced:
            _beside(done, "old").replace(done)
        raise OSError(error.errno, error.strerror, os.fspath(file)) from None
    finally:
        for each in texts:
            for what in ("old", "new"):
                if os.path.lexists(_beside(each, what)):
                    _beside(each, what).unlink()


def _main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    try:
        texts = json.load(sys.stdin)
    except ValueError:  # the command was killed before it had sent everything
        return
    try:
        _replace_all({Path(file): text for file, text in texts.items()})
    except OSError as error:
        json.dump([error.errno, error.strerror, error.filename], sys.stdout)


if __name__ == "__main__":
    _main()
