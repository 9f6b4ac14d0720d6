"""The rules of `check`."""

from symscope.findings.rule import Rule
from symscope.loader.analysis import Analysis
from symscope.rules.load import (
    borrowed_library,
    build_path,
    duplicate_runtime,
    interposed_library,
    leaked_exports,
    library_name_clash,
    loose_pin,
    missing_library,
    missing_symbol,
    platform_too_new,
    split_library,
    static_tls,
    undeclared_dependency,
    unloadable_binary,
    unreadable_file,
    wrong_architecture,
    wrong_python_abi,
)

CHECK_RULES: tuple[Rule[Analysis], ...] = (
    split_library.RULE,
    interposed_library.RULE,
    duplicate_runtime.RULE,
    library_name_clash.RULE,
    missing_library.RULE,
    missing_symbol.RULE,
    platform_too_new.RULE,
    wrong_architecture.RULE,
    wrong_python_abi.RULE,
    unloadable_binary.RULE,
    static_tls.RULE,
    build_path.RULE,
    undeclared_dependency.RULE,
    loose_pin.RULE,
    borrowed_library.RULE,
    leaked_exports.RULE,
    unreadable_file.RULE,
)
