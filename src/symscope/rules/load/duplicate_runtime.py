from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.loader.analysis import Analysis
from symscope.rules.load.runtimes import libstdcxx, objc, openmp, statics, templates

DOCUMENTATION = """Something that must exist once in a process exists twice.

- Two OpenMP runtimes. LLVM's and Intel's abort or crash when a second one starts, so two of that
  family are a warning. Other mixes only compete for cores, and are a note.
- A private libstdc++ that exports its unique symbols. glibc merges them with the system's, so the
  two copies share half of their locale state. It is a warning once another binary brings a
  libstdc++, and a note before that.
- Static data of inline functions and templates that the loader merges between unrelated packages,
  as with two protobufs or two LLVMs. Each copy then works on the other's object. It is a warning,
  or a note for header-only libraries such as Eigen, and for a function outside any namespace.
- On macOS, two copies of a compiled C++ library whose templates dyld merges, while their other
  functions stay apart. It is a warning, unless a namespace shows that the versions are equal.
- One Objective-C class in two images. The runtime picks one of them. It is a warning.

Hide the private copy, or depend on one shared copy.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    for kind in (openmp, libstdcxx, statics, templates, objc):
        yield from kind.check(analysis, RULE)


RULE = Rule("duplicate-runtime", DOCUMENTATION, check)
