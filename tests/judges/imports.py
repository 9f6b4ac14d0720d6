"""The import as the judge of `check`. It runs the environments' code.

    python -m tests.judges.imports ENVIRONMENT...
    python -m tests.judges.imports --build FOLDER    # those of environments.json

Each package and each public extension module is imported in a fresh process. The status is 1 if
`check` disagrees anywhere.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import symscope

# Run by the environment's own Python, so that the list owes nothing to symscope.
_LIST = r"""
import importlib.machinery, importlib.metadata, json, re
aside = re.compile(r"(^|\.)(_|(tests?|examples?|docs?|benchmarks?|setup)\b)")
found = {}
for dist in importlib.metadata.distributions():
    files = [str(file) for file in dist.files or ()]
    suffixes = (".py", *importlib.machinery.EXTENSION_SUFFIXES)
    own = {}
    for file in files:
        stem, dot, suffix = file.rpartition("/")[2].partition(".")
        name = file[: -len(dot + suffix) or None].replace("/", ".").removesuffix(".__init__")
        is_public = not aside.search(name)
        if dot + suffix in suffixes and is_public and all(map(str.isidentifier, name.split("."))):
            if suffix == "py" or _exports(dist.locate_file(file), stem):
                own[name] = suffix != "py"
    above = lambda name: (name[:at] for at, c in enumerate(name) if c == ".")
    tops = [name for name in own if not any(parent in own for parent in above(name))]
    plain = lambda name: re.sub(r"[-_.]", "", name.lower())
    main = [top for top in tops if plain(top) == plain(dist.name)] or tops
    is_inner = lambda name: len(set(name.split("."))) == 1  # `cv2.cv2`, which its package renames
    native = [name for name in own if own[name] and name not in main and not is_inner(name)]
    found[dist.name] = [sorted(main), sorted(native)]
print(json.dumps(found))
"""
_EXPORTS = """
def _exports(path, name):
    return not path.exists() or b"PyInit_%b" % name.encode() in path.read_bytes()
"""


@dataclass
class Verdict:
    """Failures are counted once for each package, by its first import that fails."""

    imports: int = 0
    caught: list = field(default_factory=list)  # as an error
    warned: list = field(default_factory=list)
    missed: list = field(default_factory=list)
    false_errors: list = field(default_factory=list)

    @property
    def agrees(self):
        return not (self.missed or self.false_errors)

    def __str__(self):
        failures = len(self.caught) + len(self.warned) + len(self.missed)
        lines = [
            f"{self.imports} imports, {failures} packages fail: {len(self.caught)} errors, "
            f"{len(self.warned)} warnings, {len(self.missed)} missed; "
            f"{len(self.false_errors)} false errors"
        ]
        for label in ("warned", "missed", "false_errors"):
            lines += [f"  {label}: {item}" for item in getattr(self, label)]
        return "\n".join(lines)


def failure_of(prefix, *modules):
    """The last words of a process that imports these, or None if it succeeds."""
    code = "".join(f"import {module}\n" for module in modules)
    command = [Path(prefix, "bin/python"), "-I", "-c", code]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=prefix)
    except OSError as error:
        return str(error)
    lines = done.stderr.strip().splitlines()
    raised = [line for line in lines if "Error" in line.partition(":")[0] and line[0] != " "]
    return ([f"status {done.returncode}", *lines, *raised][-1][:160]) if done.returncode else None


def _covers(finding, module):
    return any(f"{module}.".startswith(f"{name}.") for name in finding.imports)


def judge(prefix):
    prefix = Path(prefix).absolute()
    findings = [f for f in symscope.check(prefix).findings if f.severity != "note"]
    errors = [finding for finding in findings if finding.severity == "error"]
    listed = subprocess.check_output([prefix / "bin/python", "-I", "-c", _EXPORTS + _LIST])
    verdict = Verdict()
    for project, (main, native) in sorted(json.loads(listed).items()):
        for module in (*main, *native):
            verdict.imports += 1
            if failure := failure_of(prefix, module):
                subject = f":{project.lower().replace('_', '-')}:"
                if any(_covers(error, module) for error in errors):
                    found = verdict.caught
                elif any(_covers(f, module) or subject in f"{f.id}:" for f in findings):
                    found = verdict.warned
                else:
                    found = verdict.missed
                found.append(f"{module}: {failure}")
                break
    for error in errors:
        # These two rules speak of an order, or of what happens after the import.
        if error.rule not in ("split-library", "library-name-clash", "duplicate-type"):
            modules = [
                m for m in error.imports if not any(m.startswith(f"{o}.") for o in error.imports)
            ]
            works = [module for module in modules if not failure_of(prefix, module)]
            if works or not modules:
                verdict.false_errors.append(f"{error.id}: {', '.join(works) or 'names no import'}")
    return verdict


def try_remedies(prefix):
    """Run each finding's first command for the owner, and say whether that cured it."""
    done = set()
    while True:
        findings = [f for f in symscope.check(prefix).findings if f.severity != "note"]
        pairs = ((f, r.command) for f in findings for r in f.remedies[:1] if r.audience == "owner")
        # symscope's own commands change no environment.
        todo = [(f, c) for f, c in pairs if c and c not in done and not c.startswith("symscope")]
        if not todo:
            return
        finding, command = todo[0]
        done.add(command)
        ran = subprocess.run(f"yes | ({command})", shell=True, capture_output=True, text=True)
        left = [f for f in symscope.check(prefix).findings if f.severity != "note"]
        free = [m for m in finding.imports[:3] if not any(_covers(f, m) for f in left)]
        failures = [f"{m}: {failure}" for m in free if (failure := failure_of(prefix, m))]
        failures += ["it is still reported"] * any(f.id == finding.id for f in left)
        failures += [ran.stderr[-300:]] * bool(ran.returncode)
        yield f"{finding.id}: {command}", failures


def build(case, prefix):
    """`add` and `remove` are uv's; `pip` is pip's; any other step is a shell command."""
    python = f"{prefix}/bin/python"
    if "conda" in case:
        start = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *case["conda"]]
    else:
        start = [
            "uv",
            "venv",
            "-q",
            "--python",
            case["python"],
            *["--seed"] * ("pip" in case),
            prefix,
        ]
    subprocess.run(start, check=True)
    site = max(Path(prefix).glob("lib/python3.*/site-packages"), key=lambda path: len(str(path)))
    tools = {
        "add": f"uv pip install -q --python {python}",
        "remove": f"uv pip uninstall -q --python {python}",
        "pip": f"{python} -m pip" if Path(site, "pip").exists() else f"pip --python {python}",
    }
    for step in case["steps"]:
        word, _, rest = step.partition(" ")
        variables = os.environ | {"ENV": str(prefix), "SITE": str(site)}
        subprocess.run(f"{tools.get(word, word)} {rest}", shell=True, check=True, env=variables)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", nargs="*", type=Path)
    parser.add_argument("--build", type=Path, metavar="FOLDER")
    parser.add_argument("--remedies", action="store_true", help="run them; this installs packages")
    arguments = parser.parse_args()
    cases = json.loads(Path(__file__).with_name("environments.json").read_text("utf-8"))
    for case in cases if arguments.build else ():
        arguments.environments.append(prefix := arguments.build.absolute() / case["id"])
        if not prefix.exists():
            build(case, prefix)
    status = 0
    for prefix in arguments.environments:
        if arguments.remedies:
            for remedy, failures in try_remedies(prefix.absolute()):
                print("FAILED" if failures else "cured", remedy, *failures, flush=True)
                status |= bool(failures)
            continue
        verdict = judge(prefix)
        print(f"{prefix.name}: {verdict}", flush=True)
        status |= not verdict.agrees
    return status


if __name__ == "__main__":
    sys.exit(main())
