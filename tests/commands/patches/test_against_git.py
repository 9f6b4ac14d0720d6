"""git writes the patches, and `git apply` judges the verdicts."""

import os
import random
import shutil
from pathlib import Path

import pytest

import symscope
from tests.support.tools import run, tool

NAMES = ["a.c", "src/b.c", "src/with space.c", "src/é.c"]


def git(*arguments, folder, check=True):
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    variables["GIT_CEILING_DIRECTORIES"] = str(Path.cwd())
    identity = ("-c", "user.name=T", "-c", "user.email=t@example.org")
    return run(tool("git"), *identity, *arguments, cwd=folder, env=variables, check=check)


def some_lines(rng, count):
    # Few words, so that a hunk often fits in several places.
    return [rng.choice(["", "}", "-- x", "\f", f"w{rng.randrange(30)}"]) for _ in range(count)]


def changed(rng, files, serial):
    files = {name: list(lines) for name, lines in files.items()}
    for name in rng.sample(sorted(files), min(len(files), rng.randint(1, 2))):
        kind = rng.random()
        if kind < 0.1 and len(files) > 1:
            del files[name]
        elif kind < 0.2:
            files[f"src/new{serial}.c"] = some_lines(rng, rng.randrange(4))
        elif kind < 0.3:
            files[f"{name}.{serial}"] = files.pop(name)
        else:
            for _ in range(rng.randint(1, 3)):
                at = rng.randint(0, len(files[name]))
                files[name][at : at + rng.randrange(3)] = [f"n{serial}", *some_lines(rng, 1)]
    return files


def write(folder, files, ending, is_open):
    for entry in folder.glob("[!.]*"):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    (folder / "src").mkdir(parents=True)
    for name, lines in files.items():
        last = ["last"] if is_open and lines else []
        (folder / name).write_bytes("".join([line + ending for line in lines] + last).encode())


@pytest.mark.parametrize("seed", range(int(os.environ.get("PATCH_SEEDS", "60"))))
def test_verdicts_agree_with_git_apply(seed):
    rng = random.Random(seed)
    repository, patch = Path("repository"), Path("x.patch").absolute()
    shape = rng.choice(["\n", "\n", "\r\n"]), rng.random() < 0.3
    old = {name: some_lines(rng, rng.randint(1, 40)) for name in NAMES}
    new = changed(rng, old, 1)
    repository.mkdir()
    git("init", folder=repository)
    for files in (old, new):
        write(repository, files, *shape)
        git("add", "-A", folder=repository)
        git("commit", "-m", "x", folder=repository)
    level = rng.choice([0, 1, 1])
    options = [f"-U{rng.randint(1, 3)}", *([] if level else ["--no-prefix"])]
    git("format-patch", "-1", *options, f"--output={patch}", folder=repository)

    drifted = [changed(rng, files, 2) for files in (old, old, old, new, new, new)]
    for number, files in enumerate([old, new, *drifted]):
        source = Path(f"source{number}")
        write(source, files, *shape)
        forward, backward = (
            not git(
                "apply", "--check", f"-p{level}", *way, patch, folder=source, check=False
            ).returncode
            for way in ([], ["-R"])
        )

        applies = symscope.patches(patch, source=source).patches[0].applies

        if forward:
            assert applies == "applies" or (backward and applies == "unchecked"), number
        else:
            assert applies in (["upstream"] if backward else ["conflicts", "partly-upstream"]), (
                number
            )
