"""The projects that a package's description links to."""

import pytest

import symscope
from symscope.commands.licenses.linked import linked_projects
from tests.support.wheels import unpack

LINK = "https://github.com/ann/wibble"


@pytest.mark.parametrize(
    ("project", "metadata", "is_another"),
    [
        ("pkg", f"\n\nBuilt on [it]({LINK}.git).", True),
        ("pkg", f"Project-URL: Source, {LINK}\n\nSee {LINK}/issues", False),
        ("pywibble", f"Project-URL: Source, {LINK}\n", True),
        ("wibble-parse", f"\n\nA part of {LINK}", False),
    ],
)
def test_a_packages_own_repository_is_no_other_project(project, metadata, is_another):
    assert linked_projects(project, metadata.encode()) == ({"wibble": LINK} if is_another else {})


@pytest.mark.parametrize(
    ("count", "calls", "expected"),
    [(20, "", [("wibble", LINK)]), (3, "", []), (20, "CALLS(wibble_open)", [])],
)
def test_many_symbols_of_its_name_confirm_one(linux, tmp_path, count, calls, expected):
    source = "".join(f"HIDDEN int wibble_f{n}(void) {{ return 1; }}" for n in range(count))
    site = unpack(tmp_path / "site", linux.wheel("pkg", linux.extension("pkg.ext", source + calls)))
    (metadata,) = site.glob("*/METADATA")
    metadata.write_text(f"{metadata.read_text()}\nBuilt on {LINK}\n")

    assert [(c.name, c.home) for c in symscope.licenses(site).components] == expected


def test_a_notice_may_hold_the_link():
    assert linked_projects("pkg", b"", f"from {LINK}, under this licence") == {"wibble": LINK}
