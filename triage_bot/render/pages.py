"""The Jinja environment of every page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from triage_bot.render.groups import count

environment = Environment(
    loader=PackageLoader("triage_bot.render"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
environment.filters |= {"counted": count, "number": "{:,}".format}
