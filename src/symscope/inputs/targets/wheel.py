"""A wheel."""

from pathlib import Path

from symscope.files.overwrites import reads
from symscope.inputs.install.wheel import UnreadableWheel, Wheel
from symscope.inputs.targets.model import Targets


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if path.suffix.lower() != ".whl":
        return False
    reads(path)
    try:
        wheel = Wheel.at(path, companion)
        wheel.verify()
        namesakes = (known.path for known in targets.wheels if known.path.name == path.name)
        if not any(map(path.samefile, namesakes)):
            targets.wheels.append(wheel)
    except UnreadableWheel as error:
        targets.unreadable.append(error)
    return True
