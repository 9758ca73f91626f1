import json
import subprocess
import sys

from tests.fake_github.github import SECRET, TOKEN
from tests.fake_github.service import environment

_SCRIPT = """
import logging, os
from triage_bot.service.logs import start_logging
from triage_bot.settings import load_settings
start_logging(load_settings())
said = [os.environ[f"TRIAGE_{name}"] for name in ("GITHUB_TOKEN", "WEBHOOK_SECRET", "DATABASE_URL")]
logging.getLogger("library").error("two\\nlines", exc_info=ValueError(" ".join(said)))
"""


def test_a_librarys_error_is_one_json_line_without_secrets(github, tmp_path):
    env = environment(github, tmp_path, database_url="postgresql://bot:hunter2@127.0.0.1/unused")
    done = subprocess.run([sys.executable, "-c", _SCRIPT], env=env, capture_output=True, text=True)
    message = json.loads(done.stderr)["message"]
    assert message.startswith("two\nlines\nValueError")
    assert not any(secret in message for secret in (TOKEN, SECRET, "hunter2"))
