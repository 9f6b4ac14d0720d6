"""The recipes of docs/integrations.md, as they are written there."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import yaml
from cibuildwheel.options import CommandLineArguments, Options
from cibuildwheel.util.helpers import prepare_command

from tests.integrations.installs import PATCH, ROOT
from tests.support.locks import write_uv_lock
from tests.support.tools import run, tool

PROJECT = """
add_library(first STATIC first.c)
add_library(second STATIC second.c)
add_executable(app main.c)
target_link_libraries(app second ${MORE})
"""


def test_the_hook_refuses_an_untagged_patch(recipe):
    hook, _ = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    used, _ = yaml.safe_load(recipe("repos:"))["repos"][0]["hooks"]
    Path("good.patch").write_text(PATCH)
    Path("bad.diff").write_text(PATCH.partition("\n")[2])

    def status(name):
        assert re.search(hook["files"], name)
        return run(*shlex.split(hook["entry"]), *used["args"], name, check=False).returncode

    assert used["id"] == hook["id"]
    assert (status("good.patch"), status("bad.diff")) == (0, 1)


def test_the_hook_and_the_action_gate_a_lock_for_another_system(recipe, wheels):
    _, hook = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    _, used = yaml.safe_load(recipe("repos:"))["repos"][0]["hooks"]
    step = yaml.safe_load(recipe("pull_request:"))["jobs"]["lock"]["steps"][-1]["with"]
    names = [wheel.name.partition("-")[0] for wheel in wheels[:2]]
    write_uv_lock(Path(), names, wheels[0].parent)

    by_hook = run(*shlex.split(hook["entry"]), *used["args"], "uv.lock", check=False)
    by_action = run("symscope", "check", *step["options"].split(), step["targets"], check=False)

    assert (used["id"], bool(re.search(hook["files"], "api/uv.lock"))) == (hook["id"], True)
    for done in (by_hook, by_action):
        assert (done.returncode, "error[split-library]" in done.stdout) == (1, True), done.stderr


def test_cibuildwheel_reads_the_recipe_and_its_command_gates_a_wheel(recipe, wheels, monkeypatch):
    Path("pyproject.toml").write_text(recipe("[tool.cibuildwheel]"))
    shutil.copy(wheels[1], ".")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", wheels[0].parent.as_uri())
    arguments = CommandLineArguments.defaults()
    arguments.package_dir = Path.cwd()
    options = Options("macos", arguments, env={}).build_options("cp313-macosx_arm64")
    line = prepare_command(options.audit_command[-1], wheel=wheels[1].name)

    done = subprocess.run(line, shell=True, capture_output=True, text=True)

    assert options.audit_requires == ["abi3audit", "git+https://github.com/OWNER/symscope@COMMIT"]
    assert done.returncode == 1, done.stderr
    assert "error[split-library]" in done.stdout


def test_the_cmake_recipe_explains_a_failed_link_and_is_silent_in_a_good_one(recipe):
    head = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\n"
    Path("CMakeLists.txt").write_text(head + recipe("find_program") + PROJECT)
    Path("first.c").write_text("int first(void) { return 0; }")
    Path("second.c").write_text("int first(void); int second(void) { return first(); }")
    Path("main.c").write_text("int second(void); int main(void) { return second(); }")

    def build(more):
        generator = ("-GNinja", f"-DCMAKE_MAKE_PROGRAM={tool('ninja')}")
        run(tool("cmake"), "-B", "build", *generator, f"-DMORE={more}")
        return run(tool("cmake"), "--build", "build", check=False)

    failed, linked = build(""), build("first")

    assert failed.returncode
    assert "error[undefined-symbol]" in failed.stdout
    assert (linked.returncode, "symscope" in linked.stdout) == (0, False)
    run("build/app")
