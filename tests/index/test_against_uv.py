"""Under each of uv's settings, symscope takes what uv takes, and keeps private names private."""

from pathlib import Path

import pytest

from symscope.errors import InputError
from symscope.index.lock_file import read_lock
from symscope.index.settings import IndexOptions
from tests.index.installers import ours, uv, uvs

INDEX = '[[tool.uv.index]]\nname = "in-house"\nurl = "{private}"\n'
PIN = "[tool.uv.sources]\ndemo = %s\n" + INDEX + "explicit = true\n"
STRATEGY = '[tool.uv]\nindex-strategy = "unsafe-%s-match"\n' + INDEX


@pytest.fixture
def private(start_server):
    server = start_server()
    server.add("demo-1.0")
    return server


@pytest.fixture
def public(server, tmp_path):
    """Stands for PyPI, by the setting that has the lowest priority."""
    server.add("demo-9.0")
    server.add("other-2.0")
    (tmp_path / "user/uv").mkdir(parents=True)
    (tmp_path / "user/uv/uv.toml").write_text(f'index-url = "{server.url}"')
    return server


@pytest.fixture
def agreed(private, public, linux, monkeypatch):
    """Returns the version that both take, and whether symscope asked the public index."""

    def ask(requirement="demo", settings="", files=(), **variables):
        project = f'[project]\nname = "app"\nversion = "1"\ndependencies = ["{requirement}"]\n'
        for name, text in {"pyproject.toml": project + settings, **dict(files)}.items():
            Path(name).write_text(text.replace("{private}", private.url))
        for name, value in variables.items():
            monkeypatch.setenv(name, value.replace("{private}", private.url))
        version = ours(requirement, linux)
        asked_public = bool(public.requests)
        assert version == uvs("pyproject.toml", "--python-platform", "linux")
        assert asked_public == bool(public.requests)
        return version, asked_public

    return ask


@pytest.mark.parametrize(
    ("requirement", "settings", "expected"),
    [
        ("demo", "", ("9.0", True)),
        ("demo", INDEX, ("1.0", False)),
        ("demo>1", INDEX, (None, False)),
        ("other", INDEX, ("2.0", True)),
        ("other", INDEX + "default = true", (None, False)),
        ("demo", INDEX + "explicit = true", ("9.0", True)),
        ("demo", PIN % '{ index = "in-house" }', ("1.0", False)),
        ("other", PIN % '{ index = "in-house" }', ("2.0", True)),
        ("demo", PIN % """[{ index = "in-house", marker = "os_name=='posix'" }]""", ("1.0", False)),
        ("demo", PIN % """[{ index = "in-house", marker = "os_name=='nt'" }]""", ("9.0", True)),
        ("demo", '[tool.uv]\nextra-index-url = ["{private}"]', ("1.0", False)),
        ("demo", '[tool.uv.pip]\nindex-url = "{private}"', ("1.0", False)),
        ("demo", "[tool.uv]\nno-index = true", (None, False)),
        ("demo", STRATEGY % "first", ("1.0", True)),
        ("demo>1", STRATEGY % "first", ("9.0", True)),
        ("demo", STRATEGY % "best", ("9.0", True)),
    ],
)
def test_a_projects_settings(agreed, requirement, settings, expected):
    assert agreed(requirement, settings) == expected


@pytest.mark.parametrize(
    "variable", ["UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"]
)
def test_variables(agreed, variable):
    assert agreed(**{variable: "{private}"}) == ("1.0", False)


def test_uv_toml_hides_the_projects_table(agreed):
    files = {"uv.toml": '[[index]]\nurl = "{private}"'}

    assert agreed(settings="[tool.uv]\nno-index = true", files=files) == ("1.0", False)


def test_a_flat_index_is_found_from_its_file(agreed, build_wheel):
    build_wheel("local-3.0").rename("local-3.0-py3-none-any.whl")

    assert agreed("local", '[[tool.uv.index]]\nurl = "."\nformat = "flat"') == ("3.0", False)


def test_a_workspaces_member_has_the_roots_settings(agreed, private, monkeypatch):
    root = '[tool.uv.workspace]\nmembers = ["packages/*"]\n' + INDEX.format(private=private.url)
    Path("pyproject.toml").write_text(root)
    Path("packages/app").mkdir(parents=True)
    monkeypatch.chdir("packages/app")

    assert agreed(settings="[tool.uv]\npackage = false") == ("1.0", False)


def test_a_named_index_takes_its_login_from_variables(agreed, private):
    private.login = "me:s@c/ret"
    login = {"UV_INDEX_IN_HOUSE_USERNAME": "me", "UV_INDEX_IN_HOUSE_PASSWORD": "s@c/ret"}

    assert agreed(UV_INDEX="in-house={private}", **login) == ("1.0", False)


@pytest.mark.parametrize(
    ("status", "more", "expected"),
    [
        (401, "", (None, False)),
        (403, "", (None, False)),
        (403, "ignore-error-codes = [403]", ("9.0", True)),
    ],
)
def test_a_refusal_ends_the_search(agreed, private, status, more, expected):
    private.faults["/simple/demo/"] = [status] * 9

    assert agreed(settings=INDEX + more) == expected


@pytest.mark.parametrize(("policy", "version"), [("always", "1.0"), ("never", None)])
def test_when_to_authenticate(agreed, private, tmp_path, policy, version):
    private.login = "me:secret"
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")

    assert agreed(settings=f'{INDEX}authenticate = "{policy}"') == (version, False)


def test_an_index_that_needs_a_login_is_not_asked_without(agreed, private):
    assert agreed(settings=f'{INDEX}authenticate = "always"') == (None, False)
    assert not private.requests


def test_pips_index_stands_in_for_pypi_only(server, private, linux, monkeypatch):
    server.add("demo-9.0")
    server.add("other-2.0")
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    monkeypatch.setenv("UV_INDEX", private.url)
    assert (ours("demo", linux), server.requests) == ("1.0", [])
    assert ours("other", linux) == "2.0"

    monkeypatch.setenv("UV_DEFAULT_INDEX", private.url)
    assert ours("other", linux) is None
    assert ours("other", linux, IndexOptions(server.url)) == "2.0"


@pytest.mark.parametrize(
    "settings",
    [
        "[tool.uv",
        INDEX + "authenticate = 'Always'",
        "[tool.uv]\nindex = 3",
        "[[tool.uv.index]]\nname = 'a'",
        "[tool.uv.sources]\ndemo = { index = 'absent' }",
        PIN % "{ index = 'in-house', marker = 'linux' }",
    ],
)
def test_damaged_settings_do_not_fall_back_to_the_public_index(public, linux, settings):
    Path("pyproject.toml").write_text(settings)

    with pytest.raises(InputError, match=r"pyproject\.toml"):
        ours("demo", linux)
    assert not public.requests


def test_a_lock_that_uv_wrote(public, index, linux, windows):
    public.add("app-1.0", requires=["demo", "other; os_name == 'nt'"])
    uv("pip", "compile", "-", "--universal", "-o", "pylock.toml", input="app")

    def downloaded(machine):
        wheels = read_lock(Path("pylock.toml"), machine).wheels
        return [path.name.partition("-py")[0] for path in index.download(wheels)]

    assert downloaded(linux) == ["app-1.0", "demo-9.0"]
    assert downloaded(windows) == ["app-1.0", "demo-9.0", "other-2.0"]
