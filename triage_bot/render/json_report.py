"""The JSON report. docs/json.md is its reference."""

import json

from triage_bot.model import Triage

SCHEMA = 1


def render_json(triage: Triage) -> str:
    document = {"schema": SCHEMA, **vars(triage), "by_kind": triage.by_kind}
    return json.dumps(document, default=vars, indent=1, ensure_ascii=False) + "\n"
