"""Large members inflate on other threads while the rest is read."""

import sys
import threading

import pytest

import symscope
from symscope.binary.elf import bulk
from symscope.inputs.files import WheelMember
from tests.support.results import verdicts

LARGE = "EXPORT const char filler[9 << 20] = {1};"


def test_a_large_module_is_found_whatever_its_name(linux):
    interval = sys.getswitchinterval()
    for suffix in (".abi3.so", ".so"):
        wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE + "CALLS(absent)", suffix))

        assert verdicts(symscope.check(wheel, cache=False)) == [("error", "missing-symbol")]
    assert sys.getswitchinterval() == interval


def test_members_that_no_thread_has_begun_are_read_meanwhile(linux, monkeypatch):
    inflate, main, taken = WheelMember.inflated_for_images, threading.get_ident(), threading.Event()

    def stalled(member, abandoned):
        taken.set() if threading.get_ident() == main else taken.wait(60)
        return inflate(member, abandoned)

    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(WheelMember, "inflated_for_images", stalled)
    modules = [linux.extension(f"pkg.{name}", LARGE + f"CALLS(no_{name})") for name in "ab"]

    findings = symscope.check(linux.wheel("pkg", *modules)).findings

    assert taken.is_set()
    assert {symbol for finding in findings for symbol in finding.symbols} == {"no_a", "no_b"}


def test_damage_within_a_large_member_is_reported(linux):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE))
    content = bytearray(wheel.read_bytes())
    content[len(content) // 2] ^= 0xFF
    wheel.write_bytes(content)

    assert verdicts(symscope.check(wheel)) == [("error", "unreadable-file")]


@pytest.mark.parametrize("head", [1 << 20, 100], ids=["skipped", "wanted after all"])
def test_leaving_out_the_bulk_changes_nothing(linux, monkeypatch, head):
    monkeypatch.setattr(bulk, "_HEAD", head)
    module = linux.extension("pkg.ext", LARGE + "CALLS(absent)")
    assert len(bulk.bulk_of(module.content, len(module.content))[0]) > 7 << 20

    (finding,) = symscope.check(linux.wheel("pkg", module), imports="pkg.ext").findings[:1]

    assert finding.symbols == ("absent",)


def test_a_full_scratch_disk_is_not_blamed_on_the_wheel(linux, monkeypatch, tmp_path):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))

    with pytest.raises(symscope.Error, match="cannot write a scratch file"):
        symscope.check(wheel)
