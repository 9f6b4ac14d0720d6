"""The libraries that a package's own notices name. Only a trace in a binary makes one count."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from symscope.commands.licenses import spdx
from symscope.commands.licenses.linked import linked_projects
from symscope.commands.licenses.notices import Notice, mention_of, names_along
from symscope.components.entries import Component, name_key
from symscope.components.source_paths import FOR_OTHERS_CODE, Folder
from symscope.inputs.install.distribution import header_values

_NO_LIBRARY = re.compile(
    r"(apache|bsd|mit|[al]?gpl|mpl|gnu|boost|psf|cc)([-_.\d].*)?|lesser|python|py|src|source|libs?"
    r"|include|common|core|data|docs?|share|bundled|external|vendor(ed)?|third[-_]?party|.{,2}"
    r"|tests?|testing|examples?|benchmarks?|tools?|utils?|scripts?|build|cmake|.*[.]dist-info",
    re.IGNORECASE,
)
BUNDLED_TEXTS, CRATE_TEXTS = "bundled-libraries", "rust-crates"  # folders in .dist-info/licenses/
ADDED_TEXT = re.compile(rf"[.]dist-info/licenses/({BUNDLED_TEXTS}|{CRATE_TEXTS})/")
# The blocks in which numpy, and many after it, list what they bundle.
_BLOCK = re.compile(r"(?<!\S)name: ([\w.+-]+) (?:files|description|license): ")


def _is_not_for_others(folder: str) -> bool:
    return not FOR_OTHERS_CODE.fullmatch(folder.lstrip("_"))


class Declared:
    """What a package says of itself and of others: its own names, its notices and its links."""

    def __init__(
        self, notices: list[Notice], paths: Iterable[str], project: str, metadata: bytes = b""
    ) -> None:
        # The texts that symscope added name much that is not in the package: a crate may be called
        # like a C library, and a distribution's copyright file covers all of a project's source.
        self._notices = [
            n for n in notices if not (n.name.endswith("METADATA") or ADDED_TEXT.search(n.name))
        ]
        # The package's own modules are no third party, even with a licence file beside them.
        modules = (path.split("/") for path in paths if path.endswith(".py"))
        folders = (takewhile(_is_not_for_others, parts[:-1]) for parts in modules)
        self._own = {name_key(part) for parts in folders for part in parts}
        self._own |= {name_key(project)}
        self._project = project
        self._versions = header_values(metadata, b"Version")
        links = linked_projects(project, metadata, " ".join(n.text for n in self._notices))
        self.linked = {name_key(name): Component(name, home=url) for name, url in links.items()}

    def is_own(self, name: str) -> bool:
        return name_key(name) in self._own

    def is_own_folder(self, folder: Folder) -> bool:
        """Whether a source path leads to the package's own code, as `../pkg/` or `pkg-1.0/`."""
        is_own_place = folder.version in self._versions if folder.version else folder.parent == ".."
        return is_own_place and self.is_own(folder.name) and not folder.is_surely_foreign

    def without_own_prefix(self, name: str) -> str:
        """A package's copy of frob may be called pkg-frob."""
        start, *rest = re.split(r"[-_]", name, maxsplit=1)
        return rest[0] if any(rest) and name_key(start) == name_key(self._project) else name

    def naming(self, component: Component) -> Notice | None:
        """The first notice that mentions a library."""
        mention = mention_of(component)
        return next(
            (n for n in self._notices if mention.search(n.name.lower()) or mention.search(n.text)),
            None,
        )

    def libraries(self) -> Collection[Component]:
        """The libraries that the notices name, each with the symbols that its name suggests."""
        found = {}
        for name, notice, is_whole_file in self._names():
            if not _NO_LIBRARY.fullmatch(name) and not self.is_own(name):
                stem = re.sub(r"\W", "_", name, flags=re.ASCII)
                forms = {stem, stem.lower(), stem.lower().replace("_", "")}
                forms |= {form[3:] for form in forms if form.startswith("lib") and len(form) > 5}
                found[name_key(name)] = Component(
                    name,
                    license=spdx.guess(notice.text) if is_whole_file else None,
                    prefixes=tuple(f"{form}_" for form in sorted({*forms, stem.upper()})),
                    namespaces=tuple(sorted(forms)),
                )
        return found.values()

    def with_a_file_of_their_own(self) -> dict[str, Notice]:
        """The names that a notice's file or folder has, each with that notice."""
        return {name: notice for name, notice, is_whole_file in self._names() if is_whole_file}

    def _names(self) -> Iterator[tuple[str, Notice, bool]]:
        for notice in self._notices:
            for name in reversed(names_along(notice.name)[-2:]):
                if not _NO_LIBRARY.fullmatch(name):
                    yield name, notice, True
                    break
            yield from ((name, notice, False) for name in _BLOCK.findall(notice.text))
