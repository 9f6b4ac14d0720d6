"""No output holds the secrets of a URL."""

import json
from pathlib import Path

import pytest

import symscope
from symscope.credentials import redacted
from tests.support.results import cli
from tests.support.wheels import pack

URL = "http://me:S3CRET@127.0.0.1:9"


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("https://me:secret@host/a", "https://host/a"),
        ("git+https://token@host/r.git@v1#egg=r", "git+https://host/r.git@v1#egg=r"),
        ("""https://me@corp:s/e@c#r?e"t'@host/a""", "https://host/a"),
        ("cannot read https:/me:secret@host/r.txt: no", "cannot read https:/host/r.txt: no"),
        ("https://a:b@one/,https://c:d@two/", "https://one/,https://two/"),
        ("(https://host/a?X-Amz-Signature=1&id=2): no", "(https://host/a): no"),
        ("with url: /a.whl?sig=secret (Caused by", "with url: /a.whl (Caused by"),
        ("https://conda.example/t/xx-12ab/main", "https://conda.example/main"),
    ],
)
def test_secrets_go_and_json_stays_whole(text, safe):
    assert redacted(text) == safe
    assert json.loads(redacted(json.dumps([text, "a@b"]))) == [safe, "a@b"]


@pytest.mark.parametrize(
    "text",
    [
        "[https://bugs.example/show_bug.cgi?id=12]",
        "https://host/?p=x.git;a=commit;h=12ab",
        "https://host:8080/@scope/a#sha256=12",
        "git+ssh://git@host/r.git@v1",
        "file:///C:/a@b",
        "?name@@YAHXZ",
    ],
)
def test_other_text_stays(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    "command",
    [
        f"check --no-index -r {URL}/r.txt",
        f"check --no-index {URL}/pkg-1.0.tar.gz",
        f"check --no-index git+{URL}/r.git",
        f"check --each --no-index {URL}/pkg-1.0.tar.gz",
        f"check --each --no-index {URL}/pkg-1.0.tar.gz -o out",
        f"check --format {URL}",
        f"exports a {URL}",
        f"explain {URL}/log",
        f"patches {URL}/a.patch",
        f"bisect {URL}/a --exports x",
    ],
)
def test_a_url_as_an_argument(command):
    shown = cli(*command.split()).output + "".join(map(Path.read_text, Path().glob("out")))

    assert "127.0.0.1" in shown
    assert "S3CRET" not in shown


@pytest.mark.parametrize("form", ["text", "json", "sarif", "github", "markdown", "html"])
def test_a_url_in_a_wheel(tmp_path, form):
    wheel = pack(tmp_path, "pkg", {"pkg.py": ""}, requires=[f"dep @ {URL}/dep.tar.gz"])

    shown = cli("check", wheel, "--deps", "--no-index", "--format", form).output

    assert "127.0.0.1" in shown
    assert "S3CRET" not in shown


def test_results_and_errors_in_python():
    Path("log").write_text(f"ERROR: HTTP error 401 while getting {URL}/x.whl?token=S3CRET\n")
    with pytest.raises(symscope.Error) as raised:
        symscope.check(f"{URL}/pkg-1.0.tar.gz")

    for shown in map(repr, (symscope.explain("log"), raised.value)):
        assert "127.0.0.1" in shown
        assert "S3CRET" not in shown
