"""The values of simple Python and Meson expressions on the target. Nothing is executed."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from symscope.commands.port.sources.logic import Truth, every, negate, some
from symscope.platforms.machine import Machine

UNKNOWN: Any = type("Unknown", (), {})()

_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_METHODS: dict[str, Callable[..., Any]] = {
    "lower": str.lower,
    "to_lower": str.lower,
    "upper": str.upper,
    "strip": str.strip,
    "startswith": str.startswith,
    "endswith": str.endswith,
    "contains": operator.contains,
}
_MESON_FAMILIES = {"arm64": "aarch64", "ppc64le": "ppc64"}


def facts(machine: Machine) -> dict[str, Any]:
    """What is known of a machine, keyed by the expression that asks, such as `sys.platform`."""
    markers, arch = machine.markers, machine.platform.arch
    known = {
        "platform.machine()": markers["platform_machine"],
        "platform.uname().machine": markers["platform_machine"],
        "os.uname().machine": markers["platform_machine"],
        "platform.system()": markers["platform_system"],
        "sys.platform": markers["sys_platform"],
        "os.name": markers["os_name"],
        "sys.version_info": (*machine.python.version, 99),
        "sys.version_info[:2]": machine.python.version,
        "sys.version_info[0:2]": machine.python.version,
        "sys.version_info[0]": machine.python.version[0],
        "sys.version_info.major": machine.python.version[0],
        "sys.version_info[1]": machine.python.version[1],
        "sys.version_info.minor": machine.python.version[1],
    }
    for which in ("host", "build", "target"):
        known[f"{which}_machine.cpu_family()"] = _MESON_FAMILIES.get(arch, arch)
        known[f"{which}_machine.system()"] = markers["platform_system"].lower()
    return known


def holds(node: ast.expr, known: Mapping[str, Any]) -> Truth:
    match node:
        case ast.BoolOp(joint, operands):
            join = every if isinstance(joint, ast.And) else some
            return join([holds(operand, known) for operand in operands])
        case ast.UnaryOp(ast.Not(), operand):
            return negate(holds(operand, known))
    value = value_of(node, known)
    return None if value is UNKNOWN else bool(value)


def value_of(node: ast.expr, known: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(constant):
            return constant
        case ast.Tuple(members) | ast.List(members) | ast.Set(members):
            return _apply(_tuple, members, known)
        case ast.Compare(left, [comparison], [right]):
            return _apply(_COMPARISONS[type(comparison)], [left, right], known)
        case ast.BoolOp(_, operands) if all(isinstance(o, ast.Compare) for o in operands):
            return UNKNOWN if (result := holds(node, known)) is None else result
        case ast.Call(ast.Attribute(subject, method), args) if method in _METHODS:
            return _apply(_METHODS[method], [subject, *args], known)
        case ast.Call(function, [_, *default]) if ast.unparse(function).endswith(
            ("environ.get", "getenv")
        ):
            return value_of(default[0], known) if default else None
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call(args=[]):
            return known.get(ast.unparse(node), UNKNOWN)
    return UNKNOWN


def _apply(function: Callable[..., Any], nodes: list[ast.expr], known: Mapping[str, Any]) -> Any:
    values = [value_of(node, known) for node in nodes]
    try:
        return UNKNOWN if UNKNOWN in values else function(*values)
    except (TypeError, ValueError):
        return UNKNOWN


def _tuple(*values: Any) -> Any:
    """The value of a list or tuple. Nesting is limited, since `a = [a, a]` doubles its size."""
    inner = (item for value in values if isinstance(value, tuple) for item in value)
    return UNKNOWN if any(isinstance(item, tuple) for item in inner) else values
