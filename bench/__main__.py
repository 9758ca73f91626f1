"""`make bench`: every benchmark, or those named."""

import importlib
import sys

NAMES = (
    "reading",
    "fixing",
    "desk",
    "semantics",
    "sweep",
    "alive2",
    "drift",
    "front_end",
    "machine",
    "amdgpu",
    "scale",
    "reviewing",
    "hand_edits",
    "decisions",
    "webhook",
    "nightly",
    "soak",
)


def main(names: list[str]) -> int:
    missed = []
    for name in names or NAMES:
        module = importlib.import_module(f"bench.{name}")
        print(f"{name}: {(module.__doc__ or '').splitlines()[0]}", flush=True)
        if not module.main():
            missed.append(name)
    print(f"Missed or not measured: {', '.join(missed)}" if missed else "Every target held.")
    return int(bool(missed))


names, sys.argv[1:] = sys.argv[1:], []
sys.exit(main(names))
