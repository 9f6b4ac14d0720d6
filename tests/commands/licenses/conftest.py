from pathlib import Path

import pytest

CONFIG = """
[[tool.symscope.components]]
name = "Frob"
license = "BSD-3-Clause"
purl = "pkg:generic/frob"
home = "https://frob.example"
holders = ["The Frob Project"]
prefixes = ["frob_"]
strings = ["frob: the widget is jammed", "frob: out of sprockets"]
versions = ['frob version (\\d[\\d.]+)']
implies = ["Tiny"]

[[tool.symscope.components]]
name = "Tiny"
license = "Zlib"
"""
FROB = """
static const char *const texts[] = {
    "frob: the widget is jammed", "frob: out of sprockets", "frob version 2.7.1"};
EXPORT const char *text_of(int number) { return texts[number]; }
"""
BSD = """Copyright (c) 2020 {}
Redistribution and use in source and binary forms, with or without modification, are permitted.
The holder's name may not be used to endorse or promote products.
This software is provided "as is", and any warranties are disclaimed.
"""


@pytest.fixture(autouse=True)
def _with_own_components(_isolated):
    Path("pyproject.toml").write_text(CONFIG)


@pytest.fixture
def frob_wheel(linux):
    ext = linux.extension("pkg.ext", FROB, flags=["-s"])
    return lambda **files: linux.wheel("pkg", ext, files=files.get("files"))
