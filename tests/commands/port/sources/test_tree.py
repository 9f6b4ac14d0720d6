import io
import tarfile
import zipfile

import pytest

from symscope.commands.port.sources import tree as trees
from symscope.commands.port.sources.tree import open_source
from symscope.errors import InputError

FILES = {"demo-1.0/setup.py": b"pass", "demo-1.0/src/a.c": b"int a;"}


def pack(path, files=FILES):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tgz", "gz")) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        link = tarfile.TarInfo("demo-1.0/link.py")
        link.type, link.linkname = tarfile.SYMTYPE, "setup.py"
        archive.addfile(link)
    return path


@pytest.mark.parametrize("suffix", trees.SDIST_SUFFIXES)
def test_sdist_loses_its_top_folder_and_keeps_only_build_files(tmp_path, suffix):
    tree = open_source(pack(tmp_path / f"demo{suffix}"))

    assert (tree.name, tree.paths) == ("demo-1.0", {"setup.py", "src/a.c"})
    assert (tree.read("setup.py"), tree.read("src/a.c")) == ("pass", None)


@pytest.mark.parametrize("suffix", trees.SDIST_SUFFIXES)
def test_truncated_sdist_is_named(tmp_path, suffix):
    path = pack(tmp_path / f"demo{suffix}")
    path.write_bytes(path.read_bytes()[:-30])

    with pytest.raises(InputError, match=f"demo{suffix}: cannot be read"):
        open_source(path)


@pytest.mark.parametrize("limit", ["MOST_MEMBERS", "MOST_KEPT", "MOST_UNPACKED"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(trees, limit, 1)

    with pytest.raises(InputError, match="more than"):
        open_source(pack(tmp_path / "demo.tar.gz"))


def test_folder_leaves_out_links_and_environments(source, tmp_path):
    source({"setup.py": "", "env/pyvenv.cfg": "", "env/lib/a.py": ""})
    (tmp_path / "demo/loop").symlink_to(tmp_path)

    assert open_source(tmp_path / "demo").paths == {"setup.py"}
