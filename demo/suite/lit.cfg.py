# ruff: noqa: F821
import os

import lit.formats

config.name = "LLVM"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".mir", ".mlir", ".s", ".c"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)  # noqa: PTH120
config.environment["PATH"] = config.tools + os.pathsep + config.environment["PATH"]
