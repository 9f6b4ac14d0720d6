"""A Python script, which stands for its imports."""

import re
from pathlib import Path

from symscope.inputs.install.files import DiskFile
from symscope.inputs.targets.model import Targets


def add(targets: Targets, path: Path, companion: bool) -> bool:
    has_python_line = re.match(rb"#!.*(python|uv run)", DiskFile(str(path)).read(128))
    if not (path.suffix.lower() in (".py", ".pyw") or has_python_line):
        return False
    targets.scripts.append(path)
    return True
