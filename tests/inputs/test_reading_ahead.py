"""Large members inflate on other threads while the rest is read."""

import struct
import sys
import threading

import pytest

import symscope
from symscope.binary.elf.references import Relocations
from symscope.inputs import sparse, stream
from symscope.inputs.files import WheelMember
from symscope.inputs.inflation import Inflation
from symscope.inputs.stream import Stream
from symscope.inputs.wheel import Wheel
from tests.support.results import only, verdicts
from tests.support.streams import like_code

LARGE = "EXPORT const char filler[9 << 20] = {1};"


def test_a_large_module_is_found_whatever_its_name(linux):
    interval = sys.getswitchinterval()
    for suffix in (".abi3.so", ".so"):
        wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE + "CALLS(absent)", suffix))

        assert verdicts(symscope.check(wheel, cache=False)) == [("error", "missing-symbol")]
    assert sys.getswitchinterval() == interval


def test_members_that_no_thread_has_begun_are_read_meanwhile(linux, monkeypatch):
    run, main, taken = Stream.run, threading.get_ident(), threading.Event()

    def stalled(*arguments):
        taken.set() if threading.get_ident() == main else taken.wait(60)
        return run(*arguments)

    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(Stream, "run", stalled)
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


@pytest.fixture
def no_second_pass(monkeypatch):
    monkeypatch.setattr(WheelMember, "_chunks", lambda _: pytest.fail("left to zipfile"))


@pytest.fixture
def filler(tmp_path, monkeypatch):
    """Source for 9 MB that fill many pieces."""
    monkeypatch.setattr(stream, "_PIECE", 64 << 10)
    monkeypatch.setattr(stream, "_SEARCHED_PIECES", 16)
    (path := tmp_path / "filler").write_bytes(like_code(1 << 20) * 9)
    return f'__asm__(".text\\n.incbin \\"{path.as_posix()}\\"");'


@pytest.fixture
def large(linux, filler):
    return linux.wheel("pkg", linux.extension("pkg.ext", filler + "CALLS(absent)"))


@pytest.fixture
def first_run_waits(monkeypatch):
    """Another thread begins the member, and stands still until the symbols have been read."""
    run, references, piece_at = Stream.run, Relocations.references, Inflation.piece_at
    is_begun, was_read, in_time = threading.Event(), threading.Event(), []

    def held_back(member, origin):
        for piece in run(member, origin):
            yield piece
            if piece.number == 1:
                is_begun.set()
                in_time.append(was_read.wait(20))

    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(Stream, "run", held_back)
    monkeypatch.setattr(Inflation, "piece_at", lambda *a: is_begun.wait(20) and piece_at(*a))
    monkeypatch.setattr(Relocations, "references", lambda *a: was_read.set() or references(*a))
    return in_time


def test_symbols_are_read_before_the_middle_is_inflated(large, first_run_waits, no_second_pass):
    assert verdicts(symscope.check(large)) == [("error", "missing-symbol")]
    assert first_run_waits == [True]


def test_what_was_read_too_soon_is_read_again(large, first_run_waits, no_second_pass, monkeypatch):
    content, run = Stream.content, Stream.run
    # These runs never agree with the first, and what they give is misread without an error.
    monkeypatch.setattr(
        Stream, "run", lambda s, origin: (p._replace(window=origin) for p in run(s, origin))
    )
    monkeypatch.setattr(
        Stream,
        "content",
        lambda s, piece: (
            content(s, piece).replace(b"absent", b"wrong!")
            if not first_run_waits
            else content(s, piece)
        ),
    )

    assert only(symscope.check(large), "missing-symbol").symbols == ("absent",)


def test_a_signed_library_is_inflated_once(macos, filler, no_second_pass):
    wheel = macos.wheel("pkg", macos.extension("pkg.ext", filler))

    assert verdicts(symscope.check(wheel)) == []


def test_a_large_dll_is_read_from_its_pieces(windows, no_second_pass):
    core = windows.library("pkg/core.dll", LARGE + "EXPORT int core(void) { return 1; }")
    wheel = windows.wheel("pkg", core, windows.extension("pkg.ext", "CALLS(core)", needs=[core]))

    assert verdicts(symscope.check(wheel)) == []


def test_a_piece_too_large_to_hold_is_left_to_zipfile(large, monkeypatch):
    monkeypatch.setattr(sparse, "_LARGEST_PIECE", 1000)

    assert verdicts(symscope.check(large)) == [("error", "missing-symbol")]


def restate(wheel, offset, change):
    """Change a number in the module's entry of the zip's directory."""
    content = bytearray(wheel.read_bytes())
    at = content.rindex(b"PK\1\2", 0, content.rindex(b"pkg/ext.")) + offset
    struct.pack_into("<I", content, at, change(*struct.unpack_from("<I", content, at)))
    wheel.write_bytes(content)


def test_a_wrong_checksum_outweighs_what_was_read_early(large):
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
