"""Only macOS can judge. Elsewhere, stand-ins exercise each half of the judge."""

import sys

import pytest

from symscope.loader.dyld_binding import Binder
from tests.judges.dyld_graph import Graph, Library
from tests.judges.dyld_judge import DRIVER, Dyld
from tests.judges.graphs import try_seeds
from tests.judges.outcome import Tally
from tests.support.tools import run, tool

on_macos = pytest.mark.skipif(sys.platform != "darwin", reason="only macOS has dyld")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins are Linux's")
SEEDS = range(100)
BROKEN_RULE = (Binder, "_strong", lambda self, library: library.exported)


@on_macos
def test_the_model_agrees_with_the_real_dyld(tmp_path):
    tally = try_seeds(Dyld(tmp_path), SEEDS, tmp_path, keep=True)

    assert tally.disagreements == []
    assert tally.bindings > tally.loads > tally.failed_loads > 0


@on_macos
def test_a_broken_rule_is_noticed(tmp_path, monkeypatch):
    judge = Dyld(tmp_path)
    monkeypatch.setattr(*BROKEN_RULE)

    assert any(try_seeds(judge, [seed], tmp_path).disagreements for seed in SEEDS)


class CrossBuilt(Dyld):
    """Mach-O files that can be predicted, but not run."""

    def __init__(self, scratch):
        self.arch, self.driver = "arm64", scratch / "driver"
        self._system = scratch / "libSystem.tbd"
        self._system.write_text(
            "--- !tapi-tbd\ntbd-version: 4\ntargets: [arm64-macos]\n"
            "install-name: /usr/lib/libSystem.B.dylib\nexports:\n"
            "  - targets: [arm64-macos]\n    symbols: [dyld_stub_binder, _printf]\n...\n"
        )
        (scratch / "main.c").write_text("int main(void) { return 0; }")
        self.compile(scratch / "main.c", "-o", self.driver)

    def compile(self, *arguments):
        target = ("--target=arm64-apple-macos12", "-mlinker-version=900", "-fuse-ld=lld")
        run(tool("clang"), *target, "-nostdlib", *arguments, self._system)


class AsElf(Dyld):
    """The same sources and driver, run by glibc."""

    def __init__(self, scratch):
        self.driver = scratch / "driver"
        self.compile(DRIVER, "-o", self.driver, "-ldl")

    def compile(self, *arguments):
        run(tool("gcc"), *arguments)

    def options(self, library):
        return ["-shared", "-fPIC"]


@on_linux
def test_the_graphs_are_varied_enough_to_expose_a_broken_rule(tmp_path, monkeypatch):
    judge, tally, slots = CrossBuilt(tmp_path), Tally(), set()
    for seed in SEEDS[7:10]:
        graph, root = judge.generate(seed), tmp_path / str(seed)
        judge.build(graph, root)
        sound = judge.predict(graph, root)
        with monkeypatch.context() as patch:
            patch.setattr(*BROKEN_RULE)
            tally.add(seed, sound, judge.predict(graph, root))
        slots |= {slot for outcome in sound for slot in outcome.slots}

    assert tally.disagreements
    assert tally.bindings > tally.loads > tally.failed_loads > 0
    assert {slot.target and slot.target == slot.asker for slot in slots} == {True, False, None}


@on_linux
def test_a_run_and_a_prediction_agree_where_glibc_and_dyld_do(tmp_path):
    core = Library("a", "libcore.dylib", True, {"_Z2f0v": "strong", "_Z2f1v": "weak"})
    user = Library("b", "libuser.dylib", False, {"_Z2f0v": "weak", "_Z2f2v": "hidden"})
    user.references = {"_Z2f0v": "call", "_Z2f1v": "address", "_Z2f2v": "call"}
    user.references["_Z2f3v"] = "optional"
    broken = Library("b", "libbroken.dylib", True, {}, {"_Z2f3v": "address"})
    graph = Graph([core, user, broken], [("global", x.path) for x in (core, broken, user)])
    for name in ("elf", "macho"):
        (tmp_path / name).mkdir()
    running, predicting = AsElf(tmp_path / "elf"), CrossBuilt(tmp_path / "macho")
    running.build(graph, tmp_path / "elf/graph")
    predicting.build(graph, tmp_path / "macho/graph")

    real = running.observe(graph, tmp_path / "elf/graph")

    assert real == predicting.predict(graph, tmp_path / "macho/graph")
    assert [outcome.succeeded for outcome in real] == [True, False, True]
    assert {slot.target for slot in real[2].slots} == {core.path, user.path, None}
