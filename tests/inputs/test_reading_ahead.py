"""Large members inflate on other threads while the rest is read."""

import struct

import pytest

import symscope
from symscope.inputs.install.wheel import Wheel
from tests.support.results import only, verdicts

LARGE = "EXPORT const char filler[9 << 20] = {1};"


def test_a_large_module_is_found_whatever_its_name(linux):
    for suffix in (".abi3.so", ".so"):
        wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE + "CALLS(absent)", suffix))

        assert verdicts(symscope.check(wheel, cache=False)) == [("error", "missing-symbol")]


def test_every_large_member_is_read(linux):
    modules = [linux.extension(f"pkg.{name}", LARGE + f"CALLS(no_{name})") for name in "ab"]

    findings = symscope.check(linux.wheel("pkg", *modules)).findings

    assert {symbol for finding in findings for symbol in finding.symbols} == {"no_a", "no_b"}


def test_damage_within_a_large_member_is_reported(linux):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE))
    content = bytearray(wheel.read_bytes())
    content[len(content) // 2] ^= 0xFF
    wheel.write_bytes(content)

    assert verdicts(symscope.check(wheel)) == [("error", "unreadable-file")]


@pytest.fixture
def large(linux):
    return linux.wheel("pkg", linux.extension("pkg.ext", LARGE + "CALLS(absent)"))


def test_a_large_signed_library_is_sound(macos):
    assert verdicts(symscope.check(macos.wheel("pkg", macos.extension("pkg.ext", LARGE)))) == []


def restate(wheel, offset, change):
    """Change a number in the module's entry of the zip's directory."""
    content = bytearray(wheel.read_bytes())
    at = content.rindex(b"PK\1\2", 0, content.rindex(b"pkg/ext.")) + offset
    struct.pack_into("<I", content, at, change(*struct.unpack_from("<I", content, at)))
    wheel.write_bytes(content)


def test_a_wrong_checksum_is_damage(large):
    restate(large, 16, lambda checksum: checksum ^ 1)

    for _ in ("fresh", "cached"):
        assert "Bad CRC-32" in only(symscope.check(large), "unreadable-file").why


def test_a_member_shorter_than_it_says_is_read_as_it_is(large):
    restate(large, 24, lambda size: size + 1000)

    assert verdicts(symscope.check(large)) == [("error", "missing-symbol")]


def test_an_absurd_compressed_size_has_an_end(linux, monkeypatch):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE + "CALLS(absent)"))
    verify = Wheel.verify

    def overstated(opened):
        verify(opened)
        max(opened.members.values(), key=lambda info: info.file_size).compress_size = 1 << 63

    monkeypatch.setattr(Wheel, "verify", overstated)

    assert [severity for severity, _ in verdicts(symscope.check(wheel))] == ["error"]


def test_a_full_scratch_disk_is_not_blamed_on_the_wheel(macos, monkeypatch, tmp_path):
    wheel = macos.wheel("pkg", macos.extension("pkg.ext", LARGE))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))

    with pytest.raises(symscope.Error, match="cannot write a scratch file"):
        symscope.check(wheel)
