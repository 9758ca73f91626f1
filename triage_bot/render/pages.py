"""The Jinja environment of every page."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


environment = Environment(
    loader=PackageLoader("triage_bot.render"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
environment.filters |= {"counted": counted, "number": "{:,}".format}
