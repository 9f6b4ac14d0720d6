"""A plan on top of a project's own cibuildwheel settings, which it must not undo."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from symscope.commands.port.own_settings import OwnSettings
from symscope.commands.port.results import Plan
from symscope.commands.port.sources.settings import strings, words_of
from symscope.findings.wording import listing

DEFAULT_AUDIT = "abi3audit --strict --report {abi3_wheel}"
_COMMANDS = ("before-all", "before-build", "audit-command")
_Value = str | tuple[str, ...] | Mapping[str, str]


def merged(plan: Plan, own: OwnSettings, identifiers: Sequence[str]) -> Plan:
    options, inherit, remarks = dict(plan.options), [], list(plan.remarks)
    # The plan shows the whole of the machine's set-up, even if it has nothing to add.
    if steps := own.common("before-all", identifiers):
        options |= {"before-all": same} if (same := _joined("before-all", steps, "")) else {}
    for name, ours in plan.options.items():
        theirs = own.common(name, identifiers)
        if theirs == [] or name in ("build", "archs", "build-frontend"):
            continue
        if name == "audit-command":
            ours = options[name] = str(ours).removeprefix(f"{DEFAULT_AUDIT} && ")
        if name == "repair-wheel-command":
            remarks.append(f"The project's own repair command is kept. It must do as this: {ours}")
        if name.endswith("-image") or name == "repair-wheel-command":
            del options[name]
        elif theirs is not None and (both := _joined(name, theirs, ours)) is not None:
            options[name] = both
        else:
            inherit.append(name)
    if skipped := [identifier for identifier in identifiers if own.skips(identifier)]:
        remarks.append(f"The project's `skip` leaves out {listing(skipped)}.")
    select = f"*-{identifiers[0].partition('-')[2]}"
    return replace(
        plan, options=options, remarks=tuple(remarks), select=select, inherit=tuple(inherit)
    )


def _joined(name: str, theirs: list[object], ours: _Value) -> _Value | None:
    """None if only cibuildwheel can join them."""
    if name in _COMMANDS:
        commands = [
            c for value in theirs for c in ([value] if isinstance(value, str) else strings(value))
        ]
        # A script of several lines, or one with a comment, can't be continued with &&.
        is_plain = not any(mark in command.strip() for command in commands for mark in "\n#")
        return (
            " && ".join(filter(None, map(str.strip, [*commands, str(ours)]))) if is_plain else None
        )
    if isinstance(ours, Mapping):
        tables = [value for value in theirs if isinstance(value, dict)]
        own = {str(key): str(value) for one in tables for key, value in one.items()}
        if "PATH" in own and "PATH" in ours:
            own["PATH"] = ours["PATH"].replace("$PATH", own["PATH"])
        return {**own, **ours, **own} if len(tables) == len(theirs) else None
    words = [word for value in theirs for word in words_of(value)]
    return (*words, *(word for word in ours if word not in words))
