from dataclasses import replace

import pytest

from tests.render.examples import REVIEW, TRIAGE
from triage_bot.cli.finishing import finish
from triage_bot.cli.output import write_all_formats
from triage_bot.records.triage import Triage

REPORTS = {"triage.json", "comment.md", "report.html"}


def texts(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def test_only_what_an_earlier_run_wrote_is_removed(tmp_path):
    mine = {"reduced-123-by-hand.ll": "mine", "reduced-7.ll": "mine"}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    write_all_formats(TRIAGE, tmp_path)
    assert {"reduced-1.ll", "fixes.patch", "suspicious.patch"} < texts(tmp_path).keys()
    (tmp_path / "suspicious.patch").write_text("mine")
    write_all_formats(Triage(), tmp_path)
    assert texts(tmp_path).keys() == {*REPORTS, *mine, "suspicious.patch"}


def test_a_users_file_in_the_way_is_moved_aside(tmp_path, capsys):
    (tmp_path / "comment.md").write_text("my notes")
    write_all_formats(TRIAGE, tmp_path)
    (tmp_path / "reduced-1.ll").write_text("reduced further")
    write_all_formats(TRIAGE, tmp_path)
    for review in (REVIEW, replace(REVIEW, edits=())):
        write_all_formats(review, tmp_path)
    kept = {name: text for name, text in texts(tmp_path).items() if "~" in name}
    assert kept == {"comment.md.~1~": "my notes", "reduced-1.ll.~1~": "reduced further"}
    assert "reduced-1.ll.~1~" in capsys.readouterr().err


def test_another_programs_json_is_no_earlier_run(tmp_path):
    mine = {"triage.json": '{"bugs": 3}', "review.json": "{}", "comment.md": "my notes"}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    write_all_formats(TRIAGE, tmp_path)
    assert set(mine.values()) < set(texts(tmp_path).values())


def test_the_patch_is_written_though_the_folder_cannot_be(tmp_path):
    (tmp_path / "file").touch()
    off = dict.fromkeys(["checkout", "build", "include_suspicious", "apply", "exit_code"])
    with pytest.raises(NotADirectoryError):
        finish(TRIAGE, format="json", output_dir=tmp_path / "file/a", patch=tmp_path / "p", **off)
    assert (tmp_path / "p").read_text() == TRIAGE.patch() != ""
