import json

import pytest

import symscope
from tests.commands.diff.building import archive, core, functions, release
from tests.support.results import cli, verdicts


def publish(system, without, having):
    """Releases of which only the second lot exports `kernel`. Returns their folder."""
    for versions, names in ((without, ["f"]), (having, ["f", "kernel"])):
        built = core(system, functions(*names))
        for version in versions:
            system.wheel("dep", built, version=str(version))
    return system.folder / "wheels"


def ends(result):
    return result.outcome, result.previous, result.first


def damage(folder, version):
    (wheel,) = folder.glob(f"dep-{version}-*")
    wheel.write_bytes(b"PK")


def test_the_first_release_that_exports_a_name(system):
    folder = publish(system, [1, 2, 9], [10, 11])

    result = cli(
        "bisect", "dep", "--exports", "kernel", "--no-index", "-f", folder, "--format", "json"
    )

    found = json.loads(result.stdout)
    assert (result.exit_code, found["previous"], found["first"]) == (0, "9", "10")


@pytest.mark.parametrize("first", [2, 13, 33])
def test_it_reads_a_logarithmic_number(linux, first):
    result = symscope.bisect(publish(linux, range(1, first), range(first, 34)), exports="kern*")

    assert ends(result) == ("starts", str(first - 1), str(first))
    assert len(result.trials) == 2 + 5


def test_the_release_that_stops_exporting(linux):
    folder = publish(linux, [3, 4], [1, 2])

    text = cli("bisect", folder, "--exports", "kernel").stdout

    assert text.startswith("dep 3 is the first not to export kernel; 2 does.")


def test_only_the_range_is_searched(linux):
    folder = publish(linux, [2, 3, 6], [1, 4, 5])

    result = symscope.bisect("dep>=2,<6", exports="kernel", no_index=True, find_links=folder)

    assert (result.releases, result.first) == (("2", "3", "4", "5"), "4")


def test_nightlies_count_beside_releases(linux):
    folder = publish(linux, ["1.0", "1.1.dev20240901+cpu"], ["1.1.dev20240902+cpu", "1.1"])

    result = symscope.bisect(folder, exports="kernel")

    assert ends(result) == ("starts", "1.1.dev20240901+cpu", "1.1.dev20240902+cpu")


def test_releases_without_a_wheel_for_the_platform_are_skipped(linux, macos):
    folder = publish(macos, [1], [4])
    publish(linux, [2], [])
    (folder / "dep-3.tar.gz").touch()

    result = symscope.bisect(folder, exports="kernel", platform="macos-arm64")

    assert (ends(result), result.skipped) == (("starts", "1", "4"), ("2", "3"))
    assert "the change may be in 2 or 3" in result.unchecked[0].message


@pytest.mark.parametrize(("symbol", "outcome"), [("f", "both-ends"), ("typo", "neither-end")])
def test_ends_that_agree(linux, symbol, outcome):
    folder = publish(linux, [1, 2], [3])

    result = cli("bisect", folder, "--exports", symbol)

    assert ends(symscope.bisect(folder, exports=symbol)) == (outcome, None, None)
    assert (result.exit_code, result.stdout[:16]) == (1, "No change found:")


def test_unreadable_releases_are_skipped_and_named(linux):
    folder = publish(linux, [1, 2, 3], [5, 6])
    linux.wheel("dep", files={"dep/libcore.so": b"\x7fELF\2\1\1\0"}, version="4")
    damage(folder, 1)

    result = symscope.bisect(folder, exports="kernel")

    assert ends(result) == ("starts", "3", "5")
    assert [item.message.partition(":")[0] for item in result.unchecked] == [
        "1 was skipped",
        "4 was skipped, and the change may be in it",
    ]


@pytest.mark.parametrize("version", [1, 2])
def test_one_readable_release_is_too_few(linux, version):
    folder = publish(linux, [1], [2])
    damage(folder, version)

    with pytest.raises(symscope.InputError, match="fewer than two releases of dep can be read"):
        symscope.bisect(folder, exports="kernel")


def test_the_release_that_breaks_a_wheel_with_older_faults(linux):
    folder = publish(linux, [3, 4], [1, 2])
    needs = [core(linux, functions("kernel"))]
    module = linux.extension(
        "app._e", "CALLS(kernel) CALLS(never)", needs=needs, rpath="$ORIGIN/../dep"
    )
    own = linux.wheel("app", module, requires=["dep"])

    result = symscope.bisect("dep", breaks=own, no_index=True, find_links=folder)

    assert ends(result) == ("starts", "2", "3")
    assert verdicts(result) == [("error", "missing-symbol")]
    assert "kernel" in result.findings[0].symbols
    assert [item.id for item in result.unchecked] == ["already-broken"]


def test_the_release_that_shadows_an_archive(macos, linux):
    folder = publish(macos, [1, 2], [3, 4])
    publish(linux, [1], [2, 3, 4])
    own = archive(macos, "libown.a", functions("kernel"))

    result = symscope.bisect(folder, breaks=own)

    assert (result.first, verdicts(result)) == ("3", [("warning", "shadowed-archive")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dep"], "either --exports SYMBOL or --breaks TARGET"),
        (["dep", "--exports", "f", "--breaks", "x"], "either --exports"),
        (["dep>>1", "--exports", "f"], "not a range of releases"),
        (["dep==1", "--exports", "f"], "it takes two releases"),
        (["absent", "--exports", "f"], "absent"),
        (["dep", "--breaks", "absent.whl"], "absent.whl: no such file"),
    ],
)
def test_bad_requests(linux, arguments, message):
    result = cli("bisect", *arguments, "--no-index", "-f", release(linux, "1", "f").parent)

    assert result.exit_code == 2
    assert message in result.stderr


def test_variants_of_one_release_put_the_answer_in_doubt(linux):
    result = symscope.bisect(publish(linux, ["1+cpu", "2+cpu"], ["2+gpu"]), exports="kernel")

    assert [item.id for item in result.unchecked] == ["variants"]
