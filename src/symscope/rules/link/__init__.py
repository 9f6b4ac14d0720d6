"""The rules of `link`: pure functions from a predicted link to findings."""

from symscope.findings.rule import Rule
from symscope.rules.link import (
    direct_reference_to_import,
    duplicate_symbol,
    leaked_exports,
    non_pic_object,
    not_exported,
    refused_input,
    shadowed_archive,
    split_library,
    undefined_symbol,
    wrong_architecture,
)
from symscope.rules.link.scene import Scene

LINK_RULES: tuple[Rule[Scene], ...] = (
    shadowed_archive.RULE,
    split_library.RULE,
    direct_reference_to_import.RULE,
    not_exported.RULE,
    undefined_symbol.RULE,
    duplicate_symbol.RULE,
    non_pic_object.RULE,
    wrong_architecture.RULE,
    refused_input.RULE,
    leaked_exports.RULE,
)
