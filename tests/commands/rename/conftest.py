import shlex

import pytest

import symscope
from tests.support.tools import run, tool


class Shop:
    """A folder in which to build archives, rename them and link the copies."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, line, **options):
        program, *words = shlex.split(line)
        return run(tool(program), *words, cwd=self.folder, **options).stdout

    def compile(self, compiler, name, source):
        """The suffix of `name` says which language it is."""
        (self.folder / name).write_text(source)
        output = f"{name.partition('.')[0]}.o"
        self.run(f"{compiler} -c {name} -o {output}")
        return output

    def archive(self, name, compiler, *sources, suffix="c", ar="llvm-ar rcs"):
        stem = name.partition(".")[0]
        members = [
            self.compile(compiler, f"{stem}_member_number_{number}.{suffix}", source)
            for number, source in enumerate(sources)
        ]
        self.run(f"{ar} {name} {' '.join(members)}")

    def rename(self, *names, prefix="p_", into="out", **options):
        paths = [self.folder / name for name in names]
        return symscope.rename(paths, prefix=prefix, output_dir=self.folder / into, **options)

    def symbols(self, name, flags="--defined-only"):
        listed = self.run(f"llvm-nm --extern-only --format=just-symbols {flags} {name}")
        return {line for line in listed.splitlines() if line and not line.endswith(":")}

    def output_of(self, program):
        return run(self.folder / program).stdout


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)
