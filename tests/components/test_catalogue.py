"""The catalogue's entries are complete, and agree with each other."""

import re
from collections import Counter
from pathlib import Path

from packaging.licenses import canonicalize_license_expression

from symscope.components import entries
from symscope.components.entries import known_libraries

LIBRARIES = known_libraries()
PURL_WITHOUT_VERSION = re.compile(r"pkg:[a-z]+(/[\w.%-]+)+(#[\w./-]+)?")


def repeated(values):
    return [value for value, count in Counter(values).items() if count > 1]


def test_there_are_many_entries_each_named_once():
    assert len(LIBRARIES) >= 140
    assert not repeated(library.name.lower() for library in LIBRARIES)


def test_every_entry_has_a_licence_a_purl_and_a_home():
    for library in LIBRARIES:
        assert canonicalize_license_expression(library.license) == library.license
        assert PURL_WITHOUT_VERSION.fullmatch(library.purl), library.name
        assert library.home.startswith(("https://", "http://")), library.name


def test_no_string_is_shared_or_lies_within_another_entrys():
    strings = [(string, library.name) for library in LIBRARIES for string in library.strings]
    assert not repeated(string for string, _ in strings)
    assert not [(a, b) for a, one in strings for b, other in strings if one != other and a in b]


def test_no_two_entries_claim_one_symbol_file_or_table():
    for key in ("prefixes", "names", "namespaces", "files", "constants"):
        assert not repeated(value for library in LIBRARIES for value in getattr(library, key))


def test_signatures_are_well_formed():
    for library in LIBRARIES:
        assert all(len(s) >= 8 and s.isascii() for s in library.strings), library.name
        assert all(len(bytes.fromhex(table)) >= 8 for table in library.constants), library.name
        assert all(re.compile(v.encode()).groups == 1 for v in library.versions), library.name
        assert all(stem == stem.lower() for stem in library.files), library.name


def test_implies_and_supersedes_name_other_entries():
    names = {library.name for library in LIBRARIES}
    for library in LIBRARIES:
        assert {*library.implies, *library.supersedes} <= names - {library.name}, library.name


def test_every_entry_can_be_found():
    implied = {name for library in LIBRARIES for name in library.implies}
    for library in LIBRARIES:
        has_trace = library.is_listed or library.files or library.strings or library.constants
        assert has_trace or library.name in implied, library.name


def test_the_quick_reading_of_symbols_agrees_with_the_full_one():
    def symbols(entry):
        return entry.name, entry.role, entry.prefixes, entry.names, entry.namespaces

    files = Path(entries.__file__).with_name("libraries").glob("*.toml")
    full = [entry for file in sorted(files) for entry in entries.entries_in(file)]

    assert [*map(symbols, entries.library_symbols())] == [*map(symbols, full)]
    assert list(LIBRARIES) == full
