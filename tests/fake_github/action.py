"""Runs the shell steps of action.yml as a runner would, with this environment as its install."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def step(name):
    return next(each for each in ACTION["runs"]["steps"] if each["name"] == name)


def expand(text, context):
    defaults = {f"inputs.{name}": each["default"] for name, each in ACTION["inputs"].items()}
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda name: str((defaults | context)[name[1]]), text)


def run_step(name, temp, cwd, context, **env):
    if not (temp / "triage-bot-venv").exists():
        temp.mkdir(exist_ok=True)
        (temp / "triage-bot-venv").symlink_to(sys.prefix)
    env |= {variable: expand(text, context) for variable, text in step(name)["env"].items()}
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step(name)["run"]],
        cwd=cwd,
        env={"PATH": os.environ["PATH"], "RUNNER_TEMP": str(temp), **env},
        capture_output=True,
        text=True,
    )
