import re
from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, MissingLibrary, Source
from symscope.rules.causes import failures

DOCUMENTATION = """A run path names a folder of the build machine, or the working directory.

The folder is searched on every user's machine, where it holds nothing or, worse, something else.
It is a note, one a package. Where a library is not found because of it, the finding is
`missing-library` instead.

Use only run paths that start with `$ORIGIN` or `@loader_path`.
"""

_PORTABLE = re.compile(
    r"\$\{?ORIGIN|@(loader|executable)_path|(/usr)?/lib(64)?(/swift|/?$)|/System/"
)


def check(analysis: Analysis) -> Iterator[Finding]:
    install = analysis.install
    explained = {
        f.asker.library for f, _ in failures.faults_of(analysis, MissingLibrary) if f.asker
    }
    for loaded in analysis.coexisting:
        suppliers = (edge.target.library.supplier for edge in loaded.edges)
        if any(s and s.source is Source.PACKAGE_MANAGER for s in suppliers):
            explained.add(loaded.library)
    by_owner: dict[Distribution | None, dict[Library, list[str]]] = defaultdict(dict)
    for library in analysis.subjects:
        image = library.image
        paths = [
            path
            for path in (*image.rpaths, *(image.runpaths or ()))
            # What was built on this very system may point into it.
            if not _PORTABLE.match(path) and not install.layout.tree.is_dir(path)
        ]
        if paths and library not in explained:
            by_owner[library.owner][library] = paths
    for owner, found in by_owner.items():
        paths = sorted({path or "the working directory" for own in found.values() for path in own})
        files = [analysis.display(library) for library in found]
        yield RULE.finding(
            "note",
            [package(owner)],
            f"{package(owner)} has {count(len(paths), 'run path')} from its build machine",
            evidence=[listing(paths), f"in {listing(files, 2)}"],
            why="the loader searches there on every machine, and takes whatever it finds.",
            fix=["keep only run paths that start with $ORIGIN or @loader_path"],
            files=files,
        )


RULE = Rule("build-path", DOCUMENTATION, check)
