import pytest

from symscope.commands.check.page import symbols
from tests.commands.check.page.tab import html_of
from tests.commands.check.page.worlds import calls, defines, exporting, split
from tests.support import builders
from tests.support.wheels import published

TAB, ENTER = "\ue004", "\ue007"


def test_a_split_is_drawn_and_counted(tab, linux):
    tab.open(html_of(split(linux)))

    assert tab.texts(".stream.error .count") == ["3 go away", "2 stay"]
    assert "split between two copies" in tab.text("#findings details[open] summary")


def test_a_band_leads_to_its_symbols_by_keyboard_alone(tab, linux):
    tab.open(html_of(split(linux)))

    for _ in range(15):
        if "stream" in (tab.focused.get_dom_attribute("class") or ""):
            break
        tab.focused.send_keys(TAB)
    tab.focused.send_keys(ENTER)

    assert tab.text("#status").startswith("5 symbols in")
    assert tab.focused == tab.one("#query")
    tab.focused.send_keys("tile")
    assert tab.texts("#results .badge") == ["stays", "defined"]


def test_slash_starts_a_search_that_gives_each_binding_its_reason(tab, linux):
    tab.open(html_of(split(linux)))

    tab.focused.send_keys("/")
    tab.focused.send_keys("pool_create")

    assert tab.texts("#results .badge") == ["captured", "bound", "defined", "defined"]
    assert "→ first/libpool.so" in tab.text("#results .fact")
    assert "RTLD_GLOBAL at first/__init__.py:3" in tab.text("#results .fact")


def test_names_are_found_raw_readable_and_in_parts(tab, linux):
    add, other = "_ZN2at6Tensor3addERKS0_", "_ZN2at6Tensor6addmm_Ev"
    more = "_ZN2at6TensorpLERKS0_", "_ZN3c104ListIN2at6TensorEED2Ev", "_ZTVN2at6TensorE"
    tab.open(html_of(exporting(linux, add, other, *more)))

    for query in (
        add,
        "at::Tensor::add(at::Tensor const&)",
        "Tensor::add",
        "tensor add",
        "at::*add",
    ):
        assert tab.search(query)[0] == "at::Tensor::add(…)"
    assert tab.search("Tensor::operator+=") == ["at::Tensor::operator+=(…)"]
    assert tab.search("c10::List<at::Tensor>::~List()") == ["c10::List<…>::~List()"]
    assert tab.search("vtable for at::Tensor") == ["vtable for at::Tensor"]
    assert tab.run("return outline('?size@Blob@caffe2@@QEBA_KXZ')") == "caffe2::Blob::size(…)"
    assert tab.search("no_such") == tab.search("((") == []


def test_results_come_a_few_at_a_time_and_can_be_limited_to_a_kind(tab, linux):
    source = defines(*(f"many_{n}" for n in range(30))) + calls("nowhere")
    tab.open(html_of(split(linux, source)))

    assert len(tab.search("many")) == 8
    tab.one("#more").click()
    assert len(tab.texts("#results li")) == 30
    assert not tab.one("#more").is_displayed()
    tab.one("#kind").send_keys("Missing")
    assert tab.search("") == ["nowhere"]


def test_unused_exports_are_left_out_of_a_vast_table_and_it_says_so(tab, linux, monkeypatch):
    monkeypatch.setattr(symbols, "MOST_NAMES", 1)

    tab.open(html_of(split(linux, defines("unused"))))

    assert tab.search("unused") == []
    assert tab.search("pool_run") == ["pool_run"]
    assert "Left out" in tab.text("#status")


def test_each_install_has_its_picture_and_its_bindings(tab, linux, tmp_path):
    arm = builders.Linux(tmp_path, "aarch64")

    tab.open(html_of([*split(linux), *split(arm)]))

    assert len(tab.texts(".install svg .stream")) == 2
    tab.search("pool_create")
    assert tab.texts("#results .badge.captured") == ["captured"] * 2
    tab.one("#install option:last-child").click()
    tab.search("pool_create")
    assert tab.texts("#results .badge.captured") == ["captured"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_follow_the_system_until_the_reader_chooses(tab, linux, scheme):
    def is_white():
        return tab.run("return getComputedStyle(document.body).backgroundColor").count("255") == 3

    tab.open(html_of(split(linux)), scheme)

    assert is_white() == (scheme == "light")
    tab.one("#theme").send_keys(ENTER)
    assert is_white() == (scheme == "dark")


@pytest.mark.real_wheels
def test_executorch_with_torch(tab):
    names = "executorch==0.7.0", "torch==2.8.0"
    executorch, torch = (published(name, "macosx_14_0_arm64") for name in names)
    html = html_of(executorch, with_=torch)

    tab.open(html)

    assert len(html) < 2_000_000
    assert tab.texts(".stream.error .count") == ["25 go away", "15 stay"]
    assert tab.search("pthreadpool_create")[0] == "_pthreadpool_create"
    assert "the first strong export beats every weak one" in tab.text("#results .fact")
    assert any("XNNPACK" in row and "BSD-3-Clause" in row for row in tab.texts("#components tr"))
