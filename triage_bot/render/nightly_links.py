"""Where the nightly summary links to. Each method gives None where there is no such place."""

import re
from dataclasses import dataclass

from triage_bot.records.summary import Break, Sighting
from triage_bot.render.addresses import address_of_test

SERVED = ".."  # the service's root, from a page at /nightly/DAY
_DEFAULT_REPOSITORY = "llvm/llvm-project"  # for runs that were recorded without one
_COMMIT = re.compile("[0-9a-f]{7,64}")
_REPOSITORY = re.compile(r"[\w.-]+/[\w.-]+", re.ASCII)


@dataclass(frozen=True)
class Links:
    service: str | None = None  # the public URL, or SERVED
    github_api: str = "https://api.github.com"

    def commit(self, repository: str | None, commit: str | None) -> str | None:
        return self.on_github(repository, f"commit/{commit}") if is_hash(commit) else None

    def suspects(self, broken: Break) -> str | None:
        """The commits after the last good one, up to the first bad one."""
        good, bad = broken.last_good, broken.first_bad
        known = is_hash(good) and is_hash(bad)
        return self.on_github(broken.repository, f"compare/{good}...{bad}") if known else None

    def pull(self, seen: Sighting) -> str | None:
        return self.on_github(seen.repository, f"pull/{seen.pr}") if seen.pr else None

    def run(self, seen: Sighting, test: str | None = None) -> str | None:
        """The run's page, opened at the test. With no service, the CI run."""
        if self.service:
            return f"{self.service}/runs/{seen.run}{address_of_test(test) if test else ''}"
        return seen.url if seen.url and seen.url.startswith(("https://", "http://")) else None

    def on_github(self, repository: str | None, path: str) -> str | None:
        # GitHub's API is at api.github.com, and an Enterprise Server's at HOST/api/v3.
        site = self.github_api.removesuffix("/api/v3")
        site = site.replace("://api.", "://", 1) if site == self.github_api else site
        repository = repository or _DEFAULT_REPOSITORY
        return f"{site}/{repository}/{path}" if _REPOSITORY.fullmatch(repository) else None


def is_hash(commit: str | None) -> bool:
    return bool(commit and _COMMIT.fullmatch(commit))
