"""Prints those of pyproject.toml's dependencies that the Action needs, for .ci/lock-action.

With --github, also those for talking to GitHub, which `replay` does not do.
"""

import re
import sys
import tomllib
from pathlib import Path

# The service's, and the terminal's progress bar.
NEVER = {"aiohttp", "alembic", "dbos", "prometheus-client", "psycopg", "sqlalchemy", "rich"}
GITHUB = {"pydantic", "pydantic-settings", "pygithub", "pyjwt", "requests", "urllib3"}

left_out = NEVER if "--github" in sys.argv else NEVER | GITHUB
pyproject = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
for requirement in pyproject["project"]["dependencies"]:
    name = re.split(r"[^\w-]", requirement)[0]  # `psycopg` in `psycopg[binary]>=3.2`
    if name.lower() not in left_out:
        print(requirement)
