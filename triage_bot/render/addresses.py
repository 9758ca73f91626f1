"""Addresses of tests, causes and groups on a page. Append one to the page's URL."""

from urllib.parse import quote


def address_of_test(name: str) -> str:
    """`#LLVM::CodeGen/NVPTX/i128.ll`, from lit's name. On a review's page, from the path."""
    return "#" + quote(name.replace(" :: ", "::"), safe="/:", errors="replace")


def address_of_cause(number: int) -> str:
    """`number` is the cause's place among the triage's causes, from 1."""
    return f"#cause-{number}"
