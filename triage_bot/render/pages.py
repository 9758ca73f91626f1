"""The Jinja environment of every page, and the policy under which a browser shows them."""

import base64
import hashlib
from importlib.resources import files
from itertools import groupby
from typing import Any

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from triage_bot.render.groups import count
from triage_bot.render.text import pasteable, without_controls

_SCRIPT = files("triage_bot.render").joinpath("templates/filters.js").read_text(encoding="utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
# A page holds a pull request's text. Should escaping fail, that can still load and run nothing.
POLICY = (
    f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'; "
    "base-uri 'none'; form-action 'none'"
)
_QUOTED = regex.compile(r"`([^`]++)`")  # as in: adds `nsw`
_DIFF_HEADERS = ("@@", "diff --git ", "--- a/", "+++ b/")


def _sentence(text: str) -> Markup:
    parts = enumerate(_QUOTED.split(text))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in parts)


def _diff_runs(lines: list[str]) -> list[tuple[str, str]]:
    """Neighbouring lines of one kind share an element, which keeps a long diff light."""

    def kind(line: str) -> str:
        if line.startswith(_DIFF_HEADERS):
            return "hunk"
        return {"+": "added", "-": "removed"}.get(line[:1], "same")

    return [(name, "\n".join(run) + "\n") for name, run in groupby(lines, kind)]


class _Page(Template):
    def render(self, *args: Any, **kwargs: Any) -> str:
        """Escaping leaves bidirectional characters, with which a line can be made to misread."""
        return without_controls(super().render(*args, **kwargs).replace("\r\n", "\n"))


environment = Environment(
    loader=PackageLoader("triage_bot.render"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
environment.template_class = _Page
environment.filters |= {
    "pasteable": pasteable,
    "counted": count,
    "number": "{:,}".format,
    "sentence": _sentence,
    "diff_runs": _diff_runs,
}
environment.globals |= {"policy": POLICY, "script": Markup(_SCRIPT)}
