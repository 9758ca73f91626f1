"""The TRIAGE_ environment variables. Each command asks for those that it cannot do without."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveInt, SecretStr, ValidationError
from pydantic.functional_validators import AfterValidator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from triage_bot.errors import TriageError

_PREFIX = "TRIAGE_"
_REPOSITORY = r"[A-Za-z0-9][\w-]*/[\w.-]+"


def _split(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "triage-bot"


_Repository = Annotated[str, Field(pattern=f"^{_REPOSITORY}$")]
_Url = Annotated[str, Field(pattern=r"^https?://\S+$"), AfterValidator(lambda url: url.rstrip("/"))]


class Settings(BaseSettings):
    """docs/deployment.md says what each one means."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    webhook_secret: SecretStr | None = None
    repositories: Annotated[tuple[_Repository, ...], NoDecode, BeforeValidator(_split)] = ()
    github_token: SecretStr | None = None
    github_app_id: PositiveInt | None = None
    github_private_key_file: Path | None = None
    github_api_url: _Url = "https://api.github.com"

    data_dir: Annotated[Path, AfterValidator(Path.resolve)] = Field(
        default_factory=_default_data_dir
    )
    database_url: str = Field(
        default_factory=lambda known: f"sqlite:///{known['data_dir']}/triage.sqlite", repr=False
    )
    retention_days: PositiveInt = 90
    public_url: _Url | None = None
    pages_password: SecretStr | None = None
    nightly_issue: Annotated[str, Field(pattern=f"^{_REPOSITORY}#[1-9][0-9]*$")] | None = None

    workflow: str = ".github/workflows/premerge.yaml"
    opt_out_label: str = "no-triage"
    dry_run: bool = False
    review_pushes: bool = False
    poll_minutes: Annotated[int, Field(ge=0, le=30)] = 5

    build_command: str | None = None
    build_mounts: Annotated[tuple[Path, ...], NoDecode, BeforeValidator(_split)] = ()
    job_seconds: PositiveInt = 3600

    worker_jobs: PositiveInt = 2
    takeover_seconds: PositiveInt = 60

    @property
    def cache_dir(self) -> Path:
        return self.data_dir / "cache"

    def watched(self, repository: str) -> str | None:
        """The operator's spelling of a repository's name, if listed. GitHub ignores its case."""
        return next((r for r in self.repositories if r.lower() == repository.lower()), None)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # Only the name and the rule: the value may be a secret.
        first = error.errors()[0]
        raise TriageError(f"{_PREFIX}{str(first['loc'][0]).upper()}: {first['msg']}") from None
