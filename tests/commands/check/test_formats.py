import json
import re
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt

from tests.commands.explain.conftest import SAMPLES
from tests.support.results import cli

PATCH = "Subject: x\n\nUpstream-Status: Sent\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n"


def sarif(*arguments):
    (run,) = json.loads(cli(*arguments, "--format=sarif").stdout)["runs"]
    return run


def test_sarif_has_what_github_needs(broken, monkeypatch):
    for folder in (".git", "python/dist"):
        Path(folder).mkdir(parents=True)
    Path("python/pyproject.toml").write_text("")
    monkeypatch.chdir("python/dist")

    run, later = (sarif("check", broken(version)) for version in ("1.0", "2.0"))

    (result,), (rule,) = run["results"], run["tool"]["driver"]["rules"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
        "python/pyproject.toml",
        1,
    )
    assert (result["ruleId"], result["level"]) == (rule["id"], "error")
    assert result["partialFingerprints"] == later["results"][0]["partialFingerprints"]
    assert all(
        0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription")
    )
    assert rule["help"]["text"]


def test_a_finding_in_a_committed_file_is_placed_on_its_line():
    Path("a,b.patch").write_text(PATCH)

    first = cli("patches", "a,b.patch", "--format=github").stdout

    assert first.startswith("::error file=a%2Cb.patch,line=3,title=symscope upstream-status::")


def test_names_make_no_annotation_of_their_own(hostile):
    *annotations, summary = cli("check", hostile, "--format=github").stdout.splitlines()

    assert [line.split("::")[1].rpartition(" ")[2] for line in annotations] == [
        finding["rule"]
        for finding in json.loads(cli("check", hostile, "--format=json").stdout)["findings"]
        if finding["severity"] != "note"
    ]
    assert "x%250A" in "".join(annotations)
    assert not summary.startswith("::")


def test_names_stay_text_in_markdown(hostile):
    page = MarkdownIt().render(cli("check", hostile, "--format=markdown", "-v").stdout)

    assert "&lt;img src=y&gt;" in page
    assert set(re.findall(r"<(\w+)", page)) <= {
        "h2",
        "h3",
        "p",
        "pre",
        "code",
        "strong",
        "ul",
        "li",
    }


def test_the_published_schema_is_current():
    published = Path(__file__).parents[3] / "docs/schema.json"

    assert published.read_text() == cli("schema").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "WHEEL", "--write-baseline=b.json"),
        ("check", "WHEEL"),
        ("why", "f", "WHEEL"),
        ("tree", "WHEEL"),
        ("exports", "WHEEL"),
        ("diff", "WHEEL", "WHEEL"),
        ("licenses", "WHEEL"),
        ("fix", "WHEEL", "--output-dir=out"),
        ("explain", SAMPLES / "adrp-xnnpack-wheel.log"),
        ("port", "WHEEL", "--platform=win_arm64", "--no-index"),
        ("patches", "a.patch"),
        ("rules",),
        ("cache",),
    ],
    ids=lambda arguments: arguments[0],
)
def test_each_commands_json_fits_its_schema(broken, arguments):
    Path("a.patch").write_text(PATCH)
    wheel = broken()
    schema = json.loads(cli("schema", arguments[0]).stdout)

    document = json.loads(
        cli(*(wheel if a == "WHEEL" else a for a in arguments), "--format=json").stdout
    )

    jsonschema.validate(document, schema)
    document.popitem()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


def test_the_page_is_written_with_the_status_of_its_findings(broken):
    result = cli("check", broken(), "--format=html", "--output=page.html")

    assert result.exit_code == 1
    assert "libgone" in Path("page.html").read_text("utf-8")
