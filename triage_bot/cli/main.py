"""The entry point: finds the command, and turns errors into one line and exit 2."""

import importlib
import io
import sys

import click

from triage_bot.errors import TriageError
from triage_bot.parsers.records import ReportError

_COMMANDS = (
    "fix",
    "replay",
    "show",
    "apply",
    "review",
    "check",
    "pr",
    "serve",
    "worker",
    "record",
    "nightly",
    "doctor",
)


class _LazyGroup(click.Group):
    """Imports only the command that runs: the service's libraries take a second to load."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"triage_bot.cli.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="triage-bot")
@click.option("-v", "--verbose", is_flag=True, help="Write the debug log to standard error.")
def cli(verbose: bool) -> None:
    """Triage FileCheck failures in llvm-project, and prove the fix with lit."""
    if verbose:
        import logging  # `show` and `apply` start without it

        logging.basicConfig(format="%(name)s: %(message)s")
        logging.getLogger("triage_bot").setLevel(logging.DEBUG)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every name
    try:
        sys.exit(cli.main(prog_name="triage-bot", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        cause = error.format_message()
    except (TriageError, ReportError) as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    click.echo(f"triage-bot: {' '.join(cause.splitlines())}", err=True)
    sys.exit(2)
