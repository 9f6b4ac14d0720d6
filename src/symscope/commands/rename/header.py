"""The header that maps old names to new ones."""

from collections.abc import Set

from symscope.binary.model import text
from symscope.commands.rename.plan import NamePlan
from symscope.commands.rename.spelling import is_identifier


def header_name(prefix: str) -> str:
    return f"{prefix.rstrip('_')}_rename.h"


def macro_names(names: Set[bytes]) -> list[str]:
    """The names that are C identifiers, so that no input can put other text in the header."""
    return sorted(text(name) for name in names if is_identifier(name) and name != b"defined")


def header_text(plan: NamePlan) -> str:
    prefix = text(plan.prefix)
    guard, switch = f"{prefix}SYMSCOPE_RENAME_H", f"{prefix}RENAME_BY_PRAGMA"
    c_names, scopes = macro_names(plan.c_names), macro_names(plan.cxx_scopes)
    lines = [
        "/* Written by symscope rename. Include it before the library's own headers. */",
        f"#ifndef {guard}",
        f"#define {guard}",
    ]
    if c_names:
        lines += [
            "",
            f"/* Where a macro would rename too much or be redefined, define {switch}. */",
            f"#if defined({switch}) && defined(__PRAGMA_REDEFINE_EXTNAME)",
            *(f"#pragma redefine_extname {name} {prefix}{name}" for name in c_names),
            "#else",
            *(f"#define {name} {prefix}{name}" for name in c_names),
            "#endif",
        ]
    if scopes:
        lines += [
            "",
            "/* Namespaces, and the classes and functions of the global one. */",
            "#ifdef __cplusplus",
            *(f"#define {name} {prefix}{name}" for name in scopes),
            "#endif",
        ]
    return "\n".join([*lines, "", "#endif", ""])
