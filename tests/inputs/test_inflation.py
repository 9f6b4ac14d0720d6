"""One deflate stream, inflated from several places at once. zlib alone is the judge."""

import random
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from symscope.inputs import sparse, stream
from symscope.inputs.deflate import find_block, joined_checksum
from symscope.inputs.sparse import Sparse
from symscope.inputs.stream import Irregular
from tests.support.streams import deflated, inflation_of, like_code, with_others_ahead

CODE = like_code(3 << 20)
NOISE = random.Random(0).randbytes(400_000)
CONTENTS = {
    "code": CODE,
    "stored blocks between": CODE[:600_000] + NOISE + CODE[600_000:1_200_000],
    "a stream within": NOISE[:9000] + deflated(CODE) + CODE[:100_000],
    "a long run": CODE[:500_000] + bytes(9 << 20) + CODE[:500_000],
    # Every copy of the first stretch comes from the one before, so a late start is never right.
    "no agreement": b"".join(NOISE[:300] + CODE[n : n + 28_000] for n in range(0, 2 << 20, 28_000)),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(stream, "_PIECE", 8 << 10)
    monkeypatch.setattr(stream, "_SEARCHED_PIECES", 32)


@pytest.fixture
def inflation(tmp_path):
    return inflation_of(tmp_path / "wheel", deflated(CODE), CODE)


def share_of_later_runs(inflation):
    offsets = range(0, inflation.stream.size, 10_000)
    return sum(bool(inflation.piece_at(offset)[1].origin) for offset in offsets) / len(offsets)


@pytest.mark.parametrize("length", [0, 1, 255, 256, 70_001])
def test_checksums_join(length):
    first, second = CODE[:999], NOISE[:length]

    joined = joined_checksum(zlib.crc32(first), zlib.crc32(second), length)

    assert joined == zlib.crc32(first + second)


def test_a_block_is_found_in_a_stream_and_not_in_noise():
    encoder = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    encoder.compress(CODE[:100_000])
    encoder.flush(zlib.Z_SYNC_FLUSH)
    block = encoder.compress(CODE[100_000:200_000]) + encoder.flush()

    assert (find_block(NOISE + block), find_block(NOISE)) == (len(NOISE), None)


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize("kind", CONTENTS)
def test_runs_from_many_places_give_the_content(tmp_path, kind, keeps):
    content = CONTENTS[kind]

    with closing(inflation_of(tmp_path / "wheel", deflated(content), content, keeps)) as inflation:
        with_others_ahead(inflation).verify()

        assert Sparse(inflation)[:] == content


def test_the_work_of_later_runs_is_used(inflation):
    with_others_ahead(inflation).verify()

    assert share_of_later_runs(inflation) > 0.5


def test_runs_that_never_agree_are_replaced(tmp_path):
    content = CONTENTS["no agreement"]
    inflation = inflation_of(tmp_path / "wheel", deflated(content), content)

    with_others_ahead(inflation).verify()

    assert share_of_later_runs(inflation) == 0


@pytest.mark.parametrize("seed", range(12))
def test_threads_give_the_content_in_whatever_order_they_run(tmp_path, seed):
    chance = random.Random(seed)
    content = chance.choice([*CONTENTS.values()])[chance.randrange(99_999) :]
    compressed = deflated(content, chance.choice([1, 6, 9]), chance.randint(2, 8))
    inflation = inflation_of(tmp_path / "wheel", compressed, content)

    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(inflation.work) for _ in range(3)]
        early = Sparse(inflation)
        ending = early[-5000:]
        inflation.verify()

    assert [job.result() for job in jobs] == [None] * 3
    assert ending == content[-5000:] or not early.was_right()
    assert Sparse(inflation)[:] == content


@pytest.mark.parametrize(("kind", "is_right"), [("code", True), ("no agreement", False)])
def test_the_end_is_read_before_the_middle_and_judged_later(tmp_path, kind, is_right):
    content, read = CONTENTS[kind], []
    inflation = inflation_of(tmp_path / "wheel", deflated(content), content)
    early = Sparse(inflation)

    with ThreadPoolExecutor(1) as pool:

        def read_the_end():
            read.append(pool.submit(lambda: early[-30_000:]).result(20))

        with_others_ahead(inflation, read_the_end).verify()

    assert (read == [content[-30_000:]], early.was_right()) == (is_right, is_right)


def test_a_reader_is_not_given_the_first_pieces_of_a_late_start(inflation):
    given = []

    def look():
        inflation.work()
        placed = filter(None, map(inflation._placed, range(0, len(CODE), 5000)))
        given.extend(piece.number for _, piece in placed if piece.origin)
        given.append(min(number for number in inflation._pieces if number))

    with_others_ahead(inflation, look).verify()

    *later, first = given
    assert min(later) >= first + 8


@pytest.mark.parametrize("place", [0.001, 0.3, 0.55, 0.8, 0.999])
def test_damage_is_noticed_whichever_run_meets_it(tmp_path, place):
    compressed = bytearray(deflated(CODE))
    compressed[int(len(compressed) * place)] ^= 0x10

    with pytest.raises(Irregular):
        with_others_ahead(inflation_of(tmp_path / "wheel", compressed, CODE)).verify()


def test_a_bomb_is_not_inflated_to_its_end(tmp_path):
    inflation = inflation_of(tmp_path / "wheel", deflated(bytes(100 << 20)), bytes(1 << 20))

    with pytest.raises(Irregular):
        inflation.verify()
    assert inflation.stream._inflated < 10 << 20


def test_a_wheel_that_changes_meanwhile_is_not_misread(inflation, tmp_path):
    inflation.verify()
    inflation_of(tmp_path / "wheel", deflated(CODE[:100] + b"?" + CODE[101:]), CODE)

    with pytest.raises(Irregular):
        Sparse(inflation)[:200]


def test_closing_ends_a_run(inflation):
    with_others_ahead(inflation, inflation.close).work()

    assert inflation.stream._inflated < len(CODE) / 10


def test_slices_and_searches_cross_pieces(inflation):
    content, chance = Sparse(inflation), random.Random(0)

    for _ in range(200):
        start = chance.randrange(len(CODE))
        stop = min(start + chance.choice([0, 1, 300, 90_000]), len(CODE))
        assert content[start:stop] == CODE[start:stop]
        assert content.find(b"\0", start, stop) == CODE.find(b"\0", start, stop)


def test_going_to_and_fro_between_pieces_has_an_end(inflation, monkeypatch):
    monkeypatch.setattr(sparse, "_MOST_HELD", 0)
    content = Sparse(inflation)

    with pytest.raises(Irregular):
        all(content[:1] and content[-1:] for _ in range(100_000))
