"""Packages are listed by hand, so the wheel is compared with the tree."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = {"triage_bot": "", "parsers": "triage_bot/", "storage": "triage_bot/"}


def test_the_wheel_holds_the_whole_tree_and_works_away_from_it(tmp_path, project):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in FOLDERS:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    tree = {
        f"{prefix}{file.relative_to(source)}"
        for folder, prefix in FOLDERS.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    subprocess.run([sys.executable, "-m", "build", "-wn", source], check=True, capture_output=True)
    with zipfile.ZipFile(next((source / "dist").iterdir())) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == tree
        wheel.extractall(site)
    # -S leaves out the editable install, and keeps its dependencies through PYTHONPATH.
    done = subprocess.run(
        [
            sys.executable,
            "-S",
            "-m",
            "triage_bot",
            "replay",
            "-",
            "--format=json",
            "--build",
            project.build,
        ],
        input=project.lit("-v").stdout,
        cwd=project.checkout,
        env={**os.environ, "PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"},
        capture_output=True,
        text=True,
    )
    assert [test["fix"]["state"] for test in json.loads(done.stdout)["tests"]] == ["verified"] * 3
