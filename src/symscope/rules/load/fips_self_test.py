import posixpath
from collections.abc import Iterator

from symscope.binary.source import Buffer
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import leaf, listing, package
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.rules.causes import code

DOCUMENTATION = """A bundled OpenSSL aborts the process on a machine in FIPS mode.

Red Hat's builds of libcrypto turn FIPS mode on when the kernel is in it, and then compare their own
file with a checksum that lies beside it. A repair tool renames and edits the file and leaves the
checksum behind, so the import ends with `FATAL FIPS SELFTEST FAILURE`. Other machines never notice,
so it is a warning. `OPENSSL_FORCE_FIPS_MODE=1` reproduces it on any Linux.

Bundle an OpenSSL that was built from its own source, not the build image's package.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    by_owner: dict[str, list[Library]] = {}
    for library in analysis.subjects if analysis.install.machine.platform.is_linux else ():
        may_be_openssl = "crypto" in leaf(library.name) or b"FIPS_mode_set" in library.image.exports
        binary = library.binary if may_be_openssl and not _has_checksum(analysis, library) else None
        if binary and analysis.install.ask(binary, _tests_itself):
            by_owner.setdefault(package(library.owner), []).append(library)
    return (_finding(analysis, *item) for item in by_owner.items())


def _has_checksum(analysis: Analysis, library: Library) -> bool:
    folder, name = posixpath.split(library.name)
    return analysis.install.layout.tree.is_file(f"{folder}/.{name}.hmac")


def _tests_itself(content: Buffer) -> bool:
    return content.find(b"FATAL FIPS SELFTEST FAILURE") >= 0


def _finding(analysis: Analysis, owner: str, libraries: list[Library]) -> Finding:
    files = [analysis.display(library) for library in libraries]
    modules = [code.importing(analysis, library) for library in libraries]
    action = next((f"`import {module}`" for module in modules if module), "loading it")
    return RULE.finding(
        "warning",
        [owner],
        f"{owner} bundles a FIPS build of OpenSSL that fails its own self-test",
        evidence=[f"{listing(files)} checks its own file, whose checksum was not bundled with it"],
        why=f"on a machine in FIPS mode, {action} aborts with `FATAL FIPS SELFTEST FAILURE`. "
        "OPENSSL_FORCE_FIPS_MODE=1 shows that on any Linux.",
        fix=["build OpenSSL from source for the wheel, in place of the build image's package"],
        files=files,
        imports=modules,
    )


RULE = Rule("fips-self-test", DOCUMENTATION, check)
