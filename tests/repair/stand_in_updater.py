"""A STAND-IN for LLVM's update scripts, for machines with no llvm-project.

It knows NVPTX only, and shares the real scripts' bad habits: it hands RUN text to a shell, takes
its argument for a glob, deletes hand-added checks, and drops a function whose RUN lines disagree.
"""

import glob
import re
import subprocess
import sys
from pathlib import Path

for path in map(Path, glob.glob(sys.argv[-1])):  # noqa: PTH207
    text = path.read_text()
    outputs = [
        subprocess.check_output(
            command.replace("%s", f"'{path}'").replace("%S", str(path.parent)),
            shell=True,
            text=True,
        )
        for command in re.findall(r"RUN: (.*) \| FileCheck", text)
    ]
    lines = []
    for line in text.splitlines():
        if not line.startswith("; CHECK"):
            lines.append(line)
        if defined := re.match(r"define .*@(\w+)", line):
            pattern = rf"\b{defined[1]}\(.*?\n{{\n(.*?\tret;)"
            bodies = {re.search(pattern, output, re.DOTALL)[1] for output in outputs}
            if len(bodies) == 1:
                lines += [f"; CHECK-LABEL: {defined[1]}(", "; CHECK: {"]
                for found in bodies.pop().split("\n"):
                    words = " ".join(found.split())
                    lines.append(f"; CHECK-NEXT: {words}" if words else "; CHECK-EMPTY:")
    path.write_text("\n".join(lines) + "\n")
