"""Large members inflate on other threads while the rest is read."""

import struct
import sys
import threading

import pytest

import symscope
from symscope.binary.elf import bulk
from symscope.binary.elf.references import Relocations
from symscope.inputs.files import WheelMember
from tests.support.results import only, verdicts

LARGE = "EXPORT const char filler[9 << 20] = {1};"


def test_a_large_module_is_found_whatever_its_name(linux):
    interval = sys.getswitchinterval()
    for suffix in (".abi3.so", ".so"):
        wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE + "CALLS(absent)", suffix))

        assert verdicts(symscope.check(wheel, cache=False)) == [("error", "missing-symbol")]
    assert sys.getswitchinterval() == interval


def test_members_that_no_thread_has_begun_are_read_meanwhile(linux, monkeypatch):
    inflate, main, taken = WheelMember.inflate_to, threading.get_ident(), threading.Event()

    def stalled(*arguments):
        taken.set() if threading.get_ident() == main else taken.wait(60)
        return inflate(*arguments)

    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(WheelMember, "inflate_to", stalled)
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


@pytest.fixture
def long_tail(linux, monkeypatch):
    """A module with 9 MB after its segments, as symbols and debug data are."""
    monkeypatch.setattr(bulk, "_HEAD", 1 << 16)
    source = 'CALLS(absent) __asm__(".pushsection .tail; .zero 9 << 20; .popsection");'
    module = linux.extension("pkg.ext", source)
    assert len(bulk.bulk_of(module.content, len(module.content))[-1]) > 7 << 20
    return linux.wheel("pkg", module)


def test_symbols_are_read_while_the_rest_inflates(long_tail, monkeypatch):
    chunks, references, was_read = WheelMember._chunks, Relocations.references, threading.Event()
    in_time = []

    def held_back(member):
        for chunk in chunks(member):
            yield chunk
            in_time.append(was_read.wait(20))

    monkeypatch.setattr(WheelMember, "_chunks", held_back)
    monkeypatch.setattr(Relocations, "references", lambda *a: was_read.set() or references(*a))

    assert verdicts(symscope.check(long_tail, cache=False)) == [("error", "missing-symbol")]
    assert in_time[0]


def restate(wheel, offset, change):
    """Change a number in the module's entry of the zip's directory."""
    content = bytearray(wheel.read_bytes())
    at = content.rindex(b"PK\1\2", 0, content.rindex(b"pkg/ext.")) + offset
    struct.pack_into("<I", content, at, change(*struct.unpack_from("<I", content, at)))
    wheel.write_bytes(content)


def test_a_wrong_checksum_outweighs_what_was_read_early(long_tail):
    restate(long_tail, 16, lambda checksum: checksum ^ 1)

    for _ in ("fresh", "cached"):
        assert "Bad CRC-32" in only(symscope.check(long_tail), "unreadable-file").why


def test_a_member_shorter_than_it_says_is_read_as_it_is(long_tail):
    restate(long_tail, 24, lambda size: size + 1000)

    assert verdicts(symscope.check(long_tail)) == [("error", "missing-symbol")]


def test_a_full_scratch_disk_is_not_blamed_on_the_wheel(linux, monkeypatch, tmp_path):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))

    with pytest.raises(symscope.Error, match="cannot write a scratch file"):
        symscope.check(wheel)
