"""Errors and results cross between processes."""

import inspect
import pickle
import pkgutil
from importlib import import_module
from pathlib import Path
from unittest.mock import MagicMock

import symscope
from tests.support.wheels import pack


def subclasses(kind):
    return {kind}.union(*map(subclasses, kind.__subclasses__()))


def test_every_error():
    for module in pkgutil.walk_packages(symscope.__path__, "symscope."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    samples = {"response": MagicMock(status_code=404), "path": Path("a.whl")}
    kinds = subclasses(symscope.Error)
    assert {"ForeignWheel", "StatusError"} <= {kind.__name__ for kind in kinds}

    for kind in kinds:
        error = kind(*(samples.get(name, name) for name in inspect.signature(kind).parameters))
        copy = pickle.loads(pickle.dumps(error))

        assert (type(copy), str(copy), vars(copy)) == (kind, str(error), vars(error))


def test_results(tmp_path):
    wheel = pack(tmp_path, "pkg", {"pkg.py": ""})
    Path("log").write_text("ImportError: libx.so: cannot open shared object file")

    for result in (
        symscope.check(wheel),
        symscope.tree(wheel),
        symscope.diff(wheel, wheel),
        symscope.exports(wheel),
        symscope.licenses(wheel),
        symscope.explain("log"),
        symscope.patches("log"),
        symscope.link(command="gcc -shared a.o -o a.so"),
        symscope.port(wheel, platform="linux-riscv64", no_index=True),
    ):
        assert pickle.loads(pickle.dumps(result)) == result
