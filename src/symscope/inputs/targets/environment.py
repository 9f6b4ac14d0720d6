"""An environment, its site-packages, or a package's folder in it."""

from pathlib import Path

from symscope.inputs.install.environment import environment_around, environment_at, is_environment
from symscope.inputs.targets.model import Targets


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if is_environment(path):
        targets.use(environment_at(path), whole=not companion)
    elif around := environment_around(path):
        is_site = any(path.samefile(site) for site in around.site_dirs)
        targets.use(around, whole=is_site and not companion)
        if not is_site and not companion:
            targets.packages_in_environment.append(path)
    else:
        return False
    return True
