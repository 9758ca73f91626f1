import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from demo.project import find_llvm, make_project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_state(tmp_path_factory, monkeypatch):
    """Keeps the tests' triages and stored results out of the home folder, and apart."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))


@pytest.fixture(autouse=True)
def _no_error_of_ours(request):
    """The product survives its own exceptions, and logs them. A test must not."""
    errors, handler = [], logging.Handler()
    handler.emit = lambda record: (
        hasattr(record, "our_error") and errors.append(record.getMessage())
    )
    logger = logging.getLogger("triage_bot.semantics")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    yield
    logger.removeHandler(handler)
    assert bool(errors) == bool(request.node.get_closest_marker("our_error")), errors


@pytest.fixture(scope="session")
def llvm_bin():
    return find_llvm()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reports").is_dir():
        pytest.skip("needs the sample reports, in a folder `shared` beside the repository")
    return folder


@pytest.fixture(scope="session")
def llvm_project():
    if not os.environ.get("LLVM_PROJECT_DIR"):
        pytest.skip("set LLVM_PROJECT_DIR to test with LLVM's own update scripts")
    return Path(os.environ["LLVM_PROJECT_DIR"])


@pytest.fixture
def project(tmp_path, llvm_bin):
    return make_project(tmp_path, llvm_bin)


@pytest.fixture
def triage_bot(tmp_path):
    """Runs the command as a user does."""

    def run(*args, stdin="", cwd=tmp_path, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "triage_bot", *map(str, args)],
            input=stdin,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
        )
        assert "a bug in triage-bot" not in done.stdout
        return done

    return run
