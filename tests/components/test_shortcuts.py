"""The quick ways to ask the catalogue give the answers of the plain ones."""

import random

import pytest

from symscope.binary.names import by_scope
from symscope.components.catalogue import belongs_to_no_library, of_some_library, symbol_index
from symscope.components.entries import known_libraries
from symscope.components.literals import LiteralSearch


@pytest.fixture(scope="module")
def names():
    pick = random.Random(1).choice
    paths = [space.split("::") for entry in known_libraries() for space in entry.namespaces]
    nested = [path for path in paths if len(path) > 1]
    words = ["f", "detail", "icu_73", "my_fmt", "png_read", "je_malloc", "x" * 120]
    found = {b"_Znwm", b"_ZNSt3mapIiiE2atEv", b"_ZSt4moveIiEvv", b"_ZN3ab", b"?f@fmt@@YAXXZ"}
    for _ in range(20_000):
        path = [*pick([pick(paths), pick(nested), pick(nested)[:1], []]), pick(words), pick(words)]
        mangled = "".join(f"{len(part)}{part}" for part in path[: pick([1, 2, 3, 5])])
        form = pick(["_ZN{}Ev", "_ZNK{}IiEEv", "_ZTVN{}E", "_Z{}", "_ZL{}", "_ZZN{}EvE1x"])
        found |= {form.format(mangled).encode(), path[0].encode()}
    return sorted(found)


@pytest.mark.parametrize("maybe_moved", [False, True])
def test_a_namespace_has_the_owner_of_each_of_its_names(names, maybe_moved):
    index = symbol_index()

    groups = index.by_owner(by_scope(names), maybe_moved)

    expected = {name: owner for name in names if (owner := index.owner_of(name, maybe_moved))}
    assert {name: owner for owner, own in groups.items() for name in own} == expected
    assert len(names) / 10 < len(expected) < len(names)


def test_names_of_no_library_are_told_apart_alike(names):
    assert of_some_library(names) == {name for name in names if not belongs_to_no_library(name)}


def test_a_literal_is_found_at_any_alignment_and_length():
    data = random.Random(1).randbytes(83)
    present = {data[start:end] for start in range(83) for end in range(start + 4, 84)}
    absent = {literal[:-1] + bytes([literal[-1] ^ 1]) for literal in present}

    assert LiteralSearch(present | absent).found_in(data) == present
