"""A file counts as a library's licence only if it holds that licence's text."""

import json
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

import symscope
from symscope.commands.licenses import notices
from tests.commands.licenses.conftest import BSD, CONFIG, FROB
from tests.commands.licenses.test_repair import write
from tests.support import builders
from tests.support.results import cli, verdicts
from tests.support.tools import run, tool

LICENSES = "pkg-1.0.dist-info/licenses"
COMMON = Path("/usr/share/common-licenses")
HOLDER = "Copyright 2020 The Frob Project\n"
GPL_NOTICE = """This program is free software; you can redistribute it and/or modify it under the
terms of the GNU General Public License, version 2. It comes WITHOUT ANY WARRANTY. See the GNU
General Public License for the terms and conditions.
"""
APACHE_NOTICE = """Licensed under the Apache License, Version 2.0; you may not use this file except
in compliance with the License. See it for the definitions governing permissions and limitations.
"""
DEBIAN = f"{HOLDER}{GPL_NOTICE}On Debian, the text is in {COMMON}/GPL-2.\n"
OWED = [("warning", "missing-license")]


def whole(name):
    if not COMMON.is_dir():
        pytest.skip("it takes Debian's copies of the common licences")
    return (COMMON / name).read_text()


def license_frob(license):
    Path("pyproject.toml").write_text(CONFIG.replace("BSD-3-Clause", license))


@pytest.mark.parametrize(
    ("license", "text"),
    [
        ("BSD-3-Clause", "TODO: add the licence"),
        ("BSD-3-Clause", ""),
        ("BSD-3-Clause", HOLDER),
        ("BSD-3-Clause", HOLDER + GPL_NOTICE),
        ("BSD-3-Clause", f"{HOLDER}See {COMMON}/BSD."),
        ("GPL-2.0-only", DEBIAN),
        ("Apache-2.0", HOLDER + APACHE_NOTICE),
        ("BSD-3-Clause AND Apache-2.0", BSD.format("The Frob Project")),
        ("Qhull", HOLDER + "See the web site."),
        ("Qhull", GPL_NOTICE),
    ],
)
def test_a_file_without_the_text_leaves_it_owed(frob_wheel, tmp_path, license, text):
    license_frob(license)
    source = write(tmp_path / "src", {"deps/frob/LICENSE": text})

    repaired = symscope.licenses(frob_wheel(), source=source, output_dir="out")
    shipped = symscope.licenses(frob_wheel(files={f"{LICENSES}/frob/LICENSE": text}))

    assert verdicts(repaired) == verdicts(shipped) == OWED
    assert repaired.components[0].source_files == ()
    assert not [name for name in zipfile.ZipFile(*repaired.written).namelist() if "deps/" in name]


@pytest.mark.parametrize(
    ("license", "name", "serves"),
    [
        ("GPL-3.0-only", "GPL-3", True),
        ("GPL-2.0-or-later", "GPL-3", True),
        ("GPL-2.0-only", "GPL-3", False),
        ("GPL-3.0-or-later", "GPL-2", False),
        ("GPL-2.0-or-later", "LGPL-2.1", False),
        ("GPL-2.0-or-later", "MPL-2.0", False),
        ("LGPL-2.1-or-later", "GPL-2", False),
        ("LGPL-2.0-or-later", "LGPL-2.1", True),
        ("MIT OR Apache-2.0", "Apache-2.0", True),
        ("Qhull", "GPL-2", False),
    ],
)
def test_a_whole_text_serves_only_its_own_licence(frob_wheel, license, name, serves):
    license_frob(license)

    report = symscope.licenses(frob_wheel(files={f"{LICENSES}/frob/COPYING": whole(name)}))

    assert verdicts(report) == ([] if serves else OWED)


def test_a_licence_of_code_within_the_library_is_not_the_librarys(frob_wheel):
    files = {f"{LICENSES}/frob/third_party/other/LICENSE": BSD.format("Others")}

    assert verdicts(symscope.licenses(frob_wheel(files=files))) == OWED


def test_a_debian_notice_goes_with_the_text_that_it_points_to(frob_wheel, tmp_path):
    license_frob("GPL-2.0-only")
    files = {"frob/LICENSE": "TODO", "frob/copyright": DEBIAN, "frob/COPYING": whole("GPL-2")}

    report = symscope.licenses(frob_wheel(), source=write(tmp_path / "src", files), output_dir="o")

    assert report.findings == ()
    assert report.components[0].source_files == ("frob/COPYING", "frob/copyright")


def test_the_report_of_a_repair_is_that_of_the_copy(frob_wheel, tmp_path):
    files = {"frob/LICENSE": "TODO", "build/frob-2-src/LICENSE": BSD.format("Its New Owners")}
    source = write(tmp_path / "src", files)

    report = symscope.licenses(frob_wheel(), source=source, output_dir="out")

    assert replace(report, written=()) == symscope.licenses(report.written, source=source)
    (frob, _) = symscope.licenses(report.written).components
    assert frob.license_file == f"{LICENSES}/build/frob-2-src/LICENSE"


def test_the_printed_entries_are_valid_globs(frob_wheel, tmp_path):
    source = write(tmp_path / "src", {"others' [code]/frob/LICENSE": BSD.format("Frob")})

    printed = cli("licenses", frob_wheel(), "--source", source).stdout

    entry = next(line for line in printed.splitlines() if line.startswith('    "'))
    (glob,) = tomllib.loads(f"files = [{entry}]")["files"]
    assert glob == "others???code?/frob/LICENSE"
    assert len(list(source.glob(glob))) == 1


def test_what_is_not_searched_is_named(linux, tmp_path, monkeypatch):
    monkeypatch.setattr(notices, "_LARGEST", 1000)
    (tmp_path / "f.c").write_text(builders.PRELUDE + FROB)
    run(tool("clang"), "-flto", "-c", "f.c", cwd=tmp_path)
    run(tool("llvm-ar"), "rcsT", "libthin.a", "f.o", cwd=tmp_path)
    files = {f"pkg/{name}": (tmp_path / name).read_bytes() for name in ("f.o", "libthin.a")}
    files |= {"pkg/NOTICE": "long " * 1000, "pkg-1.0.dist-info/sboms/bom.xml": "<bom/>"}
    wheel = linux.wheel("pkg", linux.extension("pkg.ext"), files=files)

    (item,) = symscope.licenses(wheel).unchecked

    assert set(item.files) == files.keys()


def test_check_also_says_that_terms_are_unknown(linux):
    wheel = linux.wheel("pkg", linux.library("pkg.libs/libwibble-0123abcd.so.1"))

    result = cli("check", wheel, "--licenses", "--strict", "--format=json")

    assert [item["id"] for item in json.loads(result.stdout)["unchecked"]] == [
        "unknown-license:pkg"
    ]
    assert result.exit_code == 1
