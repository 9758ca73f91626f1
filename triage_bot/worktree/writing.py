"""Writes a file whole, or leaves it as it was."""

import contextlib
import os
from pathlib import Path


def write_whole(file: Path, text: str) -> None:
    """An error names the file, which that of a full disk would not."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        if file.is_symlink() or (file.exists() and not file.is_file()):  # such as /dev/stdout
            file.write_bytes(text.encode(errors="surrogateescape"))
        else:
            draft.write_bytes(text.encode(errors="surrogateescape"))
            draft.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
