"""What LLVM's premerge advisor says of a job's failures.

The job writes the comment that it wants posted to a file, for the issue-write workflow.
"""

import io
from collections.abc import Iterable
from dataclasses import replace

from pydantic import BaseModel, TypeAdapter, ValidationError

from triage_bot.parsers.inputs import read_stream
from triage_bot.parsers.platforms import platform_of
from triage_bot.parsers.records import Report, ReportError, name_key

PREMERGE_MARKER = "<!--PREMERGE ADVISOR COMMENT: "


class _Comment(BaseModel):
    body: str


_COMMENTS = TypeAdapter(list[_Comment])


def read_comments_file(text: bytes) -> list[Report]:
    """The reports in the advisor's comments. Other tools write such files too."""
    try:
        comments = _COMMENTS.validate_json(text)
    except ValidationError:
        raise ReportError("it is not a list of comments") from None
    bodies = [comment.body for comment in comments if comment.body.startswith(PREMERGE_MARKER)]
    return [report for body in bodies for report in read_comment(body)]


def read_comment(body: str) -> list[Report]:
    reports = read_stream(io.BytesIO(body.encode(errors="replace")), "premerge's comment")
    return [replace(report, platform=platform_of_comment(body)) for report in reports]


def platform_of_comment(body: str) -> str | None:
    return platform_of(body.partition("-->")[0])


def already_failing(reports: Iterable[Report]) -> set[str]:
    """The `name_key` of each test that the advisor marks "Likely Already Failing"."""
    results = (result for report in reports for result in report.results)
    return {name_key(result.name) for result in results if result.already_failing}
