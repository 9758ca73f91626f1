import pytest

from triage_bot.parsers.platforms import is_test_job, platform_named, platform_of

SPELLINGS = {
    "Linux x64": ["Linux", "Build and Test Linux", "Premerge Artifacts (Linux X64)", "workflow-args-x86-linux"],
    "Linux AArch64": ["Build and Test Linux AArch64", "Premerge Artifacts (Linux ARM64)", "test (arm64)"],
    "Windows": ["Windows x64", "Premerge Artifacts (Windows)", "workflow-args-windows"],
    "Windows AArch64": ["windows-arm64"],
    "macOS AArch64": ["macOS arm64", "macOS", "macOS AArch64", "arm64-apple-darwin"],
    "macOS x64": ["macos-x86_64"],
    None: ["Build and Test", "prolinux", "Linuş", "w\u0131ndows"],
}  # fmt: skip


@pytest.mark.parametrize("platform", SPELLINGS)
def test_every_spelling_of_a_platform_has_one_name(platform):
    assert {platform_of(text) for text in SPELLINGS[platform]} == {platform}
    assert platform is None or platform_of(platform) == platform


@pytest.mark.parametrize(
    ("text", "named"),
    [("linux.xml", "Linux"), ("macOS arm64", "macOS AArch64"), ("AArch64.log", None), ("linux/windows.xml", "Windows"), ("linux/AArch64.log", "Linux")],
)  # fmt: skip
def test_a_report_claims_no_more_than_its_name_says(text, named):
    assert platform_named(text) == named


def test_a_job_that_only_chooses_projects_runs_no_tests():
    assert not is_test_job("Compute macOS Projects")
    assert all(
        map(is_test_job, ["Build and Test macOS arm64", "linux", "Prepare and test Windows"])
    )
