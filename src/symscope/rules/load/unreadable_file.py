from collections.abc import Iterator

from symscope.binary.names import library_stem
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import package
from symscope.inputs.install.wheel import UnreadableWheel
from symscope.loader.analysis import Analysis
from symscope.loader.model import MissingLibrary
from symscope.rules.causes import failures

DOCUMENTATION = """A wheel, a binary or a Python file is damaged, so it could not be checked.

The file is cut short, its tables point outside it, or it is named like a library and is none: a
Git LFS pointer, say, or a link that the wheel stored as text. A Python file counts when it is
searched for what it loads. The rest of the input is still checked. It is an error, except for a
sample under a `tests` folder that nothing loads.

Build or download the file again.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    install, layout = analysis.install, analysis.install.layout
    asked_for = [failures.rejected_file(f) for f, _ in failures.faults_of(analysis, MissingLibrary)]
    installed = [b for b in install.binaries.values() if not install.is_test_data(b)]
    for binary in dict.fromkeys([*asked_for, *filter(install.is_subject, installed)]):
        if binary and binary.error and binary.owner:
            name = layout.display(binary.path)
            yield _finding([package(binary.owner), library_stem(name)], name, binary.error)
    for path, cause in analysis.unreadable_sources.items():
        name = layout.display(path)
        yield _finding([package(layout.owners.get(path)), name], name, cause)
    for path, cause in layout.unreadable_folders.items():
        name = layout.display(path)
        yield _finding([name], name, cause, fix="check its permissions")


def for_wheel(error: UnreadableWheel) -> Finding:
    name = error.path.name
    return _finding([name.partition("-")[0]], name, error.cause)


def for_file(name: str, cause: str) -> Finding:
    """For the commands that read files without loading them."""
    return _finding([library_stem(name)], name, cause)


def _finding(
    subject: list[str], name: str, cause: str, fix: str = "build or download it again"
) -> Finding:
    headline = f"{name} cannot be read"
    return RULE.finding("error", subject, headline, why=f"{cause}.", fix=[fix], files=[name])


RULE = Rule("unreadable-file", DOCUMENTATION, check)
