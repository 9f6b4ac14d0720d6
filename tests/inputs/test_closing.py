"""No wheel stays open after a public function, or Windows could not delete it."""

import zipfile

import pytest

import symscope


@pytest.mark.parametrize(
    "call",
    [
        symscope.check,
        symscope.tree,
        symscope.licenses,
        symscope.exports,
        lambda wheel: symscope.diff(wheel, wheel),
        lambda wheel: symscope.fix(wheel, hide="f", output_dir="out"),
    ],
)
def test_every_archive_is_closed(linux, monkeypatch, call):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", "EXPORT int f(void) { return 1; }"))
    opened = []

    def recording(path):
        opened.append(zipfile.ZipFile(path))
        return opened[-1]

    monkeypatch.setattr("symscope.inputs.install.wheel.ZipFile", recording)

    call(wheel)

    assert {archive.fp for archive in opened} == {None}
