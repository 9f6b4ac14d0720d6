"""One entry of a requirements file, with the settings that the file gives it."""

from dataclasses import dataclass
from pathlib import Path

from symscope.index.settings import IndexOptions


@dataclass(frozen=True)
class ListedRequirement:
    requirement: str
    hashes: tuple[str, ...]
    constraints: tuple[str, ...]
    index: IndexOptions

    def write(self, folder: Path) -> Path:
        """Write a requirements file of this entry alone, and return its path."""
        index, constraints = self.index, folder / "constraints.txt"
        constraints.write_text("\n".join(self.constraints), "utf-8")
        valued = {
            "--index-url": filter(None, [index.index_url]),
            "--extra-index-url": index.extra_index_urls,
            "--find-links": index.find_links,
            "--trusted-host": index.trusted_hosts,
            "--constraint": [constraints.name],
        }
        lines = [f'{flag} "{value}"' for flag, values in valued.items() for value in values]
        lines += [f'{flag} "{value}"' for flag, value in index.release_types]
        lines += ["--no-index"] * index.no_index + ["--pre"] * index.pre
        lines.append(" --hash=".join([self.requirement, *self.hashes]))
        path = folder / "requirements.txt"
        path.write_text("\n".join(lines), "utf-8")
        return path
