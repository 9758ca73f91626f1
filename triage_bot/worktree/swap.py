"""Replaces all of some files, or none, and never one that has other content than was expected.

This runs as a process of its own, outside the terminal's session, so that it still finishes when
the command that started it is killed.
"""

# Importing pathlib would double the time that the child takes to start.
# ruff: noqa: PTH101, PTH104, PTH108, PTH116, PTH123
import errno
import marshal
import os
import signal
import sys
from collections.abc import Mapping, Sequence

Contents = Mapping[str, tuple[bytes, bytes]]  # expected and new, by file

CHANGED = errno.ESTALE  # someone else wrote the file
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def swap(contents: Contents, locks: Sequence[int] = ()) -> None:
    """Raises OSError, with the file's name, if one cannot be replaced. Holds `locks` meanwhile."""
    import subprocess  # the child starts sooner without it

    pipe = subprocess.PIPE
    command = [sys.executable, "-IS", __file__]
    child = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, start_new_session=True, pass_fds=locks
    )
    # Not subprocess.run, which kills its child on Ctrl-C.
    said, _ = child.communicate(marshal.dumps(dict(contents)))
    if said:
        raise OSError(*marshal.loads(said))
    if child.returncode:
        raise ChildProcessError("writing the files was cut off; `apply --undo` puts them back")


def _spare(file: str) -> str:
    """lit takes no file that starts with a dot for a test."""
    folder, name = os.path.split(file)
    return f"{folder}/.{name}.triage-bot"


def _read(file: str) -> bytes:
    with open(file, "rb") as stream:
        return stream.read()


def _write_spare(file: str, content: bytes) -> None:
    with open(_spare(file), "xb") as stream:
        stream.write(content)
        stream.flush()
        if sys.platform == "linux":
            # Starts writing to the disk, as ext4 does before a rename but not before an exchange.
            # A power cut could otherwise leave the test empty. fsync would take 5 ms a file.
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    os.chmod(_spare(file), os.stat(file).st_mode)


def _exchange(file: str) -> None:
    """With its spare. A rename would destroy whatever an editor has saved just now."""
    spare = _spare(file)
    if sys.platform == "linux":
        import ctypes  # Python has no call for this

        rename = getattr(ctypes.CDLL(None), "renameat2", lambda *_: -1)
        one, other = os.fsencode(file), os.fsencode(spare)
        if not rename(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE):
            return
    # NFS cannot do it in one step. Any other error shows again here.
    os.rename(file, f"{spare}-old")
    try:
        os.rename(spare, file)
    except OSError:
        os.rename(f"{spare}-old", file)
        raise
    os.rename(f"{spare}-old", spare)


def _replace_all(contents: Contents) -> None:
    exchanged = []
    try:
        # Whatever needs room on the disk comes first. Exchanging needs none.
        for file, (_, new) in contents.items():
            _remove_spare(file)
            _write_spare(file, new)
        for file in contents:
            _exchange(file)
            exchanged.append(file)
        for file, (expected, _) in contents.items():
            if _read(_spare(file)) != expected:
                raise OSError(CHANGED, "it changed")
    except OSError as error:
        for done in exchanged:
            _exchange(done)
            if _read(_spare(done)) != contents[done][1]:  # saved over ours, so it is the newest
                _exchange(done)
        for each in contents:
            _remove_spare(each)
        raise OSError(error.errno, error.strerror, file) from None
    for each in contents:
        _remove_spare(each)


def _remove_spare(file: str) -> None:
    if os.path.lexists(_spare(file)):
        os.unlink(_spare(file))


def _main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    try:
        contents = marshal.loads(sys.stdin.buffer.read())
    except EOFError:  # the command was killed before it had sent everything
        return
    try:
        _replace_all(contents)
    except OSError as error:
        sys.stdout.buffer.write(marshal.dumps((error.errno, error.strerror, error.filename)))


if __name__ == "__main__":
    _main()
