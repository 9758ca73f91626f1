import pytest

from demo.project import make_project
from tests.semantics.machine_code import Lab
from triage_bot.sandbox.runner import open_runner


@pytest.fixture(scope="module")
def lab(tmp_path_factory, llvm_bin):
    project = make_project(tmp_path_factory.mktemp("machine"), llvm_bin)
    with open_runner(project.checkout, project.build) as runner:
        yield Lab(llvm_bin / "llc", runner)
