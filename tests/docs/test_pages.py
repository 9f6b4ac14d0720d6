import re
import runpy

import click
import pytest

import symscope
from symscope.cli import symscope as group
from tests.docs.pages import PAGES, ROOT, blocks, commands
from tests.support.results import cli

NAMES = group.list_commands(click.Context(group))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: p.relative_to(ROOT).as_posix())


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def parse(name, *arguments):
    parent = click.Context(group)
    command = group.get_command(parent, name)
    assert command, f"there is no command {name}"
    command.make_context(name, list(arguments), parent)


def test_the_rules_page_is_generated_from_the_rules():
    assert read("docs/rules.md") == cli("rules", "--format", "markdown").stdout


def test_the_reference_is_generated_from_the_commands():
    render = runpy.run_path(str(ROOT / "scripts/reference.py"))["render"]

    assert read("docs/reference.md") == render(), "run scripts/reference.py"


def test_the_readme_lists_every_page():
    pages = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]

    assert [page for page in pages if f"]({page})" not in read("README.md")] == []


def test_the_commands_page_names_every_command_and_function():
    functions = [f"{name}(" for name in symscope.__all__ if name.islower()]
    wanted = [*(f"{name}`" for name in NAMES), *functions]

    assert [name for name in wanted if f"`{name}" not in read("docs/commands.md")] == []


@each_page
def test_links_between_pages_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_the_parser_accepts_every_command(page):
    for language, text in blocks(page):
        for arguments in commands(text) if language == "sh" else ():
            parse(*arguments)


def test_the_parser_accepts_the_readmes_table():
    found = list(commands("\n".join(re.findall(r"`(symscope [^`]+)`", read("README.md")))))

    assert found
    for arguments in found:
        parse(*arguments)


def test_the_parser_refuses_a_misspelt_flag():
    (arguments,) = commands("cat log | symscope explain - \\\n  --whith torch  # why?")

    with pytest.raises(click.NoSuchOption):
        parse(*arguments)
