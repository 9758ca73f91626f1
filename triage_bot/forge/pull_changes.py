"""The tests that a pull request changes, fetched with neither a checkout nor a mirror at hand."""

from pathlib import Path
from tempfile import TemporaryDirectory

from triage_bot.errors import TriageError
from triage_bot.forge.client import Forge, Unavailable
from triage_bot.forge.remote import BareRepository
from triage_bot.forge.runs import Pull
from triage_bot.git.command import GitError
from triage_bot.git.ranges import Changes, changes_between

_DEPTHS = (256, 4096, 65_536)  # commits; llvm-project gains about 40,000 a year


def pull_changes(forge: Forge, pull: Pull, scratch: Path | None = None) -> Changes:
    """From the merge base to the head, as under "Files changed".

    Through git, since the API's patches stop at a size and it allows 60 calls without a token.
    """
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        repository = BareRepository(Path(folder), forge.remote, forge.deadline)
        try:
            repository.create()
            base = _merge_base(repository, pull)
            # This makes git fetch the changed files all at once, rather than one by one later.
            repository.git("diff", "--shortstat", base, pull.head_sha)
            env, seconds = repository.environment(), repository.seconds_left
            span = base, pull.head_sha, pull.base_branch
            return changes_between(repository.path, *span, env=env, seconds=seconds)
        except GitError as error:
            raise Unavailable(f"{forge.name}: {error}") from None


def _merge_base(repository: BareRepository, pull: Pull) -> str:
    """Fetches commits alone, ever deeper. git fetches their trees and files when it needs them."""
    # A closed pull request's base branch may be gone, or hold its commits by now.
    base = f"refs/heads/{pull.base_branch}" if pull.open else pull.base_sha
    for depth in _DEPTHS:
        tip = f"refs/heads/{depth}"  # git would not deepen a ref that is up to date
        options = "-q", "--no-tags", "--filter=tree:0", f"--depth={depth}"
        repository.git("fetch", *options, "origin", f"+{base}:{tip}", pull.head_sha)
        if found := repository.git("merge-base", tip, pull.head_sha, ok=(0, 1)):
            return found
    raise TriageError(f"pull request {pull.number} has no recent commit in common with its base")
