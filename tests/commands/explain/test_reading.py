"""A log gives the same answer however it was saved, piped or prefixed."""

import gzip
import itertools
import json
import re
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symscope
from tests.commands.explain.conftest import ANSWERS, SAMPLES, causes, sample, saved
from tests.support.results import cli
from tests.support.wheels import pack

LOG = sample("processor-riscv64-cmake")
CAUSE = [("unsupported-processor", 10)]
FILLER = "[1/2] Building CXX object CMakeFiles/a.dir/a.cpp.o\n"


def zipped(members):
    with zipfile.ZipFile("logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return "logs.zip"


@pytest.mark.parametrize(
    "content",
    [
        LOG.replace("\n", "\r\n").encode("utf-16"),
        LOG.encode("utf-16-le"),
        LOG.replace("\n", "\r").encode(),
        LOG.encode("utf-8-sig"),
        gzip.compress(LOG.encode()),
        gzip.compress(LOG.encode("utf-16")),
        LOG.replace("\x1b", "").encode(),
        LOG.replace("CMake Error", "10%\r20%\rCMake Error").encode(),
        LOG.replace("GNU", "Gr\xfc\xdfe").encode("cp1252"),
    ],
    ids=[
        "powershell",
        "no bom",
        "cr",
        "bom",
        "gzip",
        "gzip utf-16",
        "pasted",
        "progress",
        "cp1252",
    ],
)
def test_a_saved_form(explain, content):
    assert causes(explain(content)) == CAUSE


@pytest.mark.parametrize(
    "prefix",
    [
        "2026-09-21T15:44:22.7422823Z ",
        "build (ubuntu)\tRun pip\t2026-09-21T15:44:22.7422823Z ",
        "#12 31.42 ",
        "31.42 ",
        "      ",
        "DEBUG ",
        "  3>",
        "api-1  | ",
        "(15:44:22) ",
        "[2026-09-21T15:44:22.742Z] ",
        "remote: ",
        "  │ ",
    ],
)
def test_a_prefix_changes_no_answer(explain, prefix):
    for answer in ANSWERS[:30]:
        text = re.sub(r"(?m)^(.*\t)?2\S+Z ", "", (SAMPLES / answer["file"]).read_text("utf-8"))
        expected = causes(explain(text))

        assert causes(explain(re.sub(r"(?m)^", prefix, text))) == expected, answer["file"]


def test_interleaved_jobs_are_followed_apart(explain):
    failing = [f"#7 1.0 {line}" for line in LOG.splitlines()]
    log = "".join(f"{line}\n#8 2.0 Successfully installed six-1.16.0\n" for line in failing)

    assert causes(explain(log)) == [("unsupported-processor", 19)]


def test_githubs_zip_is_read_once_a_job_and_a_shared_cause_shown_once():
    members = {"0_linux.txt": LOG, "linux/3_Build.txt": LOG, "1_musl.txt": LOG, "2_mac.txt": FILLER}

    (finding,) = symscope.explain(zipped(members)).findings

    assert (finding.log, finding.line) == ("0_linux.txt", 10)
    assert "also in 1 other log: 1_musl.txt" in finding.message


def test_an_unreadable_member_stops_no_other():
    diagnosis = symscope.explain(zipped({"a.png": b"\x89PNG" + bytes(99), "b.txt": LOG}))

    assert causes(diagnosis) == CAUSE
    assert diagnosis.unchecked[0].message == "a.png: it is not text, a gzip or a zip"


@pytest.mark.parametrize("form", ["text", "gzip", "zip"])
def test_a_pipe(form):
    with open(zipped({"a.txt": LOG}), "rb") as archive:
        forms = {"text": LOG.encode(), "gzip": gzip.compress(LOG.encode()), "zip": archive.read()}
    command = [sys.executable, "-m", "symscope", "explain", "-", "--format", "json"]

    done = subprocess.run(command, input=forms[form], capture_output=True)

    assert done.returncode == 1
    assert json.loads(done.stdout)["findings"][0]["line"] == 10


@pytest.mark.parametrize("lines_after", [0, 70_000])
@pytest.mark.parametrize("shift", [-6, -5, 0, 30_000])
def test_a_cause_is_found_wherever_the_chunks_end(explain, shift, lines_after):
    before = (2 << 20) // len(FILLER) + shift

    diagnosis = explain(FILLER * before + LOG + FILLER * lines_after)

    assert causes(diagnosis) == [("unsupported-processor", before + 10)]
    assert diagnosis.lines == before + 17 + lines_after


def test_a_huge_line_hides_nothing(explain):
    assert causes(explain("x " * 3_000_000 + "\n" + LOG)) == [("unsupported-processor", 11)]


def test_a_cut_off_gzip_gives_what_it_holds_and_says_so(explain):
    content = gzip.compress((LOG + "".join(f"{n}\n" for n in range(9000))).encode())

    diagnosis = explain(content[:-2000])

    assert causes(diagnosis) == CAUSE
    assert "cut short" in diagnosis.unchecked[0].message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "it is empty"), (b"\x7fELF" + bytes(60), "not text"), (b"PK\3\4oops", "damaged")],
)
def test_what_is_no_log_is_refused(content, cause):
    result = cli("explain", saved(content))

    assert result.exit_code == 2
    assert re.search(f"build.log: .*{cause}", result.stderr)


def test_a_wheel_is_refused_with_a_hint(tmp_path):
    assert "give wheels with --with" in cli("explain", pack(tmp_path, "pkg", {})).stderr


def test_control_characters_stay_text():
    result = cli("explain", saved("a.o: undefined reference to `x\x1bc\x07\x9b2J; rm -rf'\n"))

    assert "undefined-reference" in result.stdout
    assert all(line.isprintable() for line in result.stdout.split("\n"))


LINES = sorted({line for a in ANSWERS for line in (SAMPLES / a["file"]).read_bytes().split(b"\n")})
PIECES = st.tuples(st.sampled_from(LINES), st.integers(0, 60), st.integers(0, 300))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, min_size=1, max_size=25))
def test_shuffled_and_cut_lines_give_a_diagnosis(pieces):
    log = b"start\n" + b"\n".join(line[start:][:size] for line, start, size in pieces)

    diagnosis = symscope.explain(saved(log))

    assert all(1 < finding.line <= diagnosis.lines for finding in diagnosis.findings)


def test_lines_passed_over_are_reported_even_beside_a_cause(tmp_path):
    names = ("".join(letters) for letters in itertools.product("abcdefgh", repeat=4))
    (tmp_path / "log").write_text("".join(f"a.o: undefined reference to `{n}'\n" for n in names))

    diagnosis = symscope.explain(tmp_path / "log")

    assert diagnosis.findings
    assert [item.id.partition(":")[0] for item in diagnosis.unchecked] == ["crowded"]
