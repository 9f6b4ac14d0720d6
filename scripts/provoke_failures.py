"""Provoke the failed installs of a list of recipes, and save their logs for `explain`.

    python scripts/provoke_failures.py RECIPES.toml FOLDER [NAME...]

It builds and imports published packages, so run it in a container. It needs Linux, uv, a C and C++
compiler, CMake and Cargo, and the Pythons of the recipes where `uv python find` sees them. A recipe
whose log is in FOLDER already is skipped. Builds reach only PyPI: every other host is behind a
proxy that refuses them. docs/explain.md lists a recipe's keys.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

_INDEX_HOSTS = "pypi.org,files.pythonhosted.org"
_LONGEST_RUN = 240  # seconds
_UNOPTIMISED = {"CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0", "CMAKE_BUILD_PARALLEL_LEVEL": "1"}


def provoke(recipe: dict[str, Any], work: Path, proxy: str) -> tuple[int, str]:
    """Follow one recipe, and return the status and output of its last step."""
    venv = work / "venv"
    uv = shutil.which("uv") or sys.exit("uv is not installed")
    subprocess.run([uv, "venv", "-q", "--clear", "-p", recipe["python"], venv], check=True)
    tool = recipe.get("tool", "uv")
    if first := [*recipe.get("first", ()), *["pip"] * (tool == "pip")]:
        subprocess.run([uv, "pip", "install", "-q", "-p", venv, *first], check=True)
    constraints = work / "constraints.txt"
    constraints.write_text("\n".join(recipe.get("build_constraints", ())))
    (programs := _programs(work, recipe.get("without", ()))).joinpath("uv").symlink_to(uv)
    environment = {
        **{k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "UV_NATIVE_TLS")},
        **_UNOPTIMISED,
        "PATH": f"{venv}/bin:{programs}",
        "VIRTUAL_ENV": str(venv),
        "TMPDIR": str(work),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_FIND_LINKS": "",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PYTHONPYCACHEPREFIX": str(work / "bytecode"),
        "UV_CACHE_DIR": str(work / "cache"),
        "UV_SYSTEM_CERTS": "1",
        "CARGO_NET_RETRY": "0",
        "http_proxy": proxy,
        "https_proxy": proxy,
        "no_proxy": _INDEX_HOSTS,
        **recipe.get("env", {}),
    }
    if "run" in recipe:
        command = ["sh", "-c", recipe["run"]]
    else:
        installer = ["pip"] if tool == "pip" else [uv, "pip"]
        command = [*installer, "install", *recipe["install"].split()]
        command += [f"--build-constraint={constraints}"] * ("build_constraints" in recipe)
    done = subprocess.run(
        ["timeout", str(_LONGEST_RUN), *command],
        cwd=work,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return done.returncode, _without_local_paths(done.stdout.decode(errors="replace"), work)


def _programs(work: Path, without: list[str]) -> Path:
    """A folder of links to the system's programs, but for those that match a pattern."""
    folder = work / "bin"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    found = [*Path("/usr/bin").iterdir(), *(Path.home() / ".cargo/bin").glob("*")]
    for program in {path.name: path for path in found}.values():
        if not any(map(program.match, [*without, "uv"])):
            (folder / program.name).symlink_to(program)
    return folder


def _without_local_paths(log: str, work: Path) -> str:
    python = os.path.dirname((work / "venv/bin/python").resolve().parent)
    log = log.replace(python, "/opt/python").replace(str(work), "/home/user/build")
    return re.sub(rf"(?<![\w.]){re.escape(str(Path.home()))}\b", "/home/user", log)


def main(recipes: str, folder: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as work, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))  # bound but not listening
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        for name, recipe in tomllib.loads(Path(recipes).read_text("utf-8")).items():
            log = Path(folder, f"{name}.log")
            if log.exists() or (names and name not in names):
                continue
            try:
                status, output = provoke(recipe, Path(work), proxy)
            except subprocess.CalledProcessError:
                print(f"{name}: could not be set up", flush=True)
                continue
            outcome = {0: "did not fail", 124: "took too long"}.get(status)
            if not outcome:
                log.write_text(output, "utf-8")
            print(f"{name}: {outcome or 'failed, as it should'}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
