"""Operators that a library registers by name as it loads, as torch's extensions do.

A package may guard the load, and then decorate a function with one of those names regardless.
"""

import re

from symscope.binary.constants_used import Constants
from symscope.binary.source import Buffer
from symscope.loader.model import Load, Purpose
from symscope.loader.session import Session
from symscope.startup.steps import Line

_OPERATOR = re.compile(rb"\b\w+::\w+")
_NAMED_AT_TOP_LEVEL = re.compile(rb"""\n@?[\w.]+\(\s*["'](\w+::\w+)["']""")


def _operators(content: Buffer) -> frozenset[bytes]:
    """A kind of fact."""
    return frozenset(_OPERATOR.findall(Constants(content).data()))


def operator_user(session: Session, load: Load) -> Line | None:
    """A statement that the import goes on to run, and that names an operator of the library."""
    install, library = session.process.world.install, load.root.target.library
    if load.request.purpose is not Purpose.CTYPES or not (library.binary and load.fails):
        return None
    for path in filter(None, map(session.startup.find, session.modules_run())):
        is_own = path.endswith(".py") and install.layout.owners.get(path) is library.owner
        source = session.startup.text(path) if is_own else b""
        for named in _NAMED_AT_TOP_LEVEL.finditer(source) if b"::" in source else ():
            if named[1] in (install.ask(library.binary, _operators) or ()):
                return Line(path, source.count(b"\n", 0, named.start() + 1) + 1)
    return None
