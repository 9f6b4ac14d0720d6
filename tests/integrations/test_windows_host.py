"""What only a Windows host can get wrong."""

import ctypes
import sys

import pytest

from symscope.inputs.install.tree import Tree, tree_path

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs a Windows host")


def test_a_file_is_found_by_its_short_name(tmp_path):
    file = tmp_path / "a long folder name/library.dll"
    file.parent.mkdir()
    file.touch()
    short = ctypes.create_unicode_buffer(1000)
    assert ctypes.windll.kernel32.GetShortPathNameW(str(file), short, len(short))

    assert Tree("", ignores_case=True).is_file(tree_path(short.value))
