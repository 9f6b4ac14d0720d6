"""Whatever a wheel calls its parts, the page shows it as text."""

import json

import pytest

from tests.commands.check.page.tab import html_of
from tests.commands.check.page.worlds import PRELOAD, calls, defines
from tests.support.wheels import pack, unpack

MARKUP = "\"'><img id=injected onerror=window.injected=1><!--{{7*7}}&amp;"
SYMBOLS = {
    f"pool_</script>{MARKUP}".encode(): f"pool_</script>{MARKUP}",
    "pool_\u202egnp\n\x1b[2J".encode(): r"pool_\u202egnp\n\x1b[2J",
    b"pool_\xff\xfe": r"pool_\xff\xfe",
    b"pool_" + b"w" * 5000: "pool_" + "w" * 5000,
    b"__proto__": "__proto__",
    b"_ZN99999999999x": None,
    b"_ZN1aI" + b"I" * 3000: None,
    b"_ZNILLLL": None,
}


@pytest.fixture
def site(linux, tmp_path):
    # No compiler takes such names, so they replace stand-ins of the same length.
    stand_ins = {f"s{n}_".ljust(len(name), "x"): name for n, name in enumerate(SYMBOLS)}

    def renamed(built):
        content = built.content
        for stand_in, name in stand_ins.items():
            content = content.replace(stand_in.encode(), name)
        return content

    names = [*stand_ins, "pool_new"]
    library = linux.library("first/libpool.so", defines(*stand_ins))
    ext = linux.extension("second.ext", defines(*names) + calls(*names))
    sbom = {"bomFormat": "CycloneDX", "components": [{"type": "library", "name": MARKUP}]}
    first = {
        "first/__init__.py": PRELOAD.replace('"libpool.so"', repr(f"lib{MARKUP}.so")),
        f"first/lib{MARKUP}.so": renamed(library),
        "first/lib\u202e図.so": library.content,
        "first-1.0.dist-info/sboms/made.json": json.dumps(sbom),
    }
    tag = f"py3-none-{linux.platform_tag}"
    folder = unpack(
        tmp_path / "site",
        pack(tmp_path, "first", first, tag),
        linux.wheel("second", files={ext.member: renamed(ext)}),
    )
    (folder / "second-1.0.dist-info").rename(folder / f"<i>second-1.0{MARKUP}.dist-info")
    return folder


def test_names_stay_text(tab, site):
    tab.open(html_of(site))
    tab.run("document.querySelectorAll('details').forEach(e => e.open = true)")

    for shown in filter(None, SYMBOLS.values()):
        assert tab.search(shown)[0] == shown
    assert len(tab.search("_ZN")) == 3
    tab.search("pool_")
    assert f"lib{MARKUP}.so" in tab.text(".stream title")
    assert any("<i>second" in title for title in tab.texts("svg .title"))
    assert any(MARKUP in name for name in tab.texts("#components th"))
    assert tab.texts("#injected, img, i") == []
    assert tab.run("return [window.injected, document.scripts.length]") == [None, 2]
    assert not {"\u202e", "\x1b"} & set(tab.text("html"))
    assert tab.run("return document.documentElement.scrollWidth <= innerWidth")


def test_the_policy_would_stop_markup_that_got_through(tab, site):
    tab.open(html_of(site).replace("<main>", "<main><script>window.injected = 1</script>"))

    assert tab.run("return window.injected") is None
    assert "Content Security Policy" in tab.errors()[0]
