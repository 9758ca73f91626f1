"""Runs a command that starts no sandbox, without the cost of a new Python."""

from contextlib import chdir

from click.testing import CliRunner

from triage_bot.cli.main import cli


def output_of(folder, *args):
    with chdir(folder):
        return CliRunner().invoke(cli, args, catch_exceptions=False).stdout
