"""What `serve` and `worker` check before they take any work."""

from triage_bot.errors import TriageError
from triage_bot.forge.client import require_credentials
from triage_bot.forge.git_version import git_problem
from triage_bot.sandbox.bubblewrap import Sandbox, SandboxUnavailable
from triage_bot.service.logs import start_logging
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine, open_database


def start(settings: Settings) -> Engine:
    if not settings.repositories:
        raise TriageError("set TRIAGE_REPOSITORIES to the repositories to watch, as owner/name")
    require_credentials(settings)
    if problem := git_problem():
        raise TriageError(problem)
    if settings.build_command:
        # Found out later, this would be blamed on each pull request's build.
        try:
            Sandbox(settings.build_mounts).check()
        except SandboxUnavailable as error:
            raise TriageError(f"TRIAGE_BUILD_COMMAND: {error.problem}") from None
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    engine = open_database(settings.database_url)
    start_logging(settings)
    return engine
