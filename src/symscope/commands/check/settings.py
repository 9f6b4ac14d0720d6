"""`[tool.symscope]` of pyproject.toml."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from symscope.errors import InputError
from symscope.files.toml_files import SettingsChoice, settings_file, settings_in
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Severity
from symscope.platforms.processors import PROCESSORS

_KEYS = "fail-on strict baseline cpu with import-orders severity ignore components".split()
_IGNORE_KEYS = ("id", "rule", "reason")


class Ignore(NamedTuple):
    pattern: str  # a glob of ids
    reason: str

    def covers(self, id: str) -> bool:
        return id == self.pattern or fnmatchcase(id, self.pattern)


@dataclass(frozen=True)
class Config:
    file: Path | None = None
    fail_on: str = "error"
    strict: bool = False
    baseline: Path | None = None
    cpu: str | None = None
    companions: tuple[str, ...] = ()
    import_orders: tuple[tuple[str, ...], ...] = ()
    severities: Mapping[str, Severity] = field(default_factory=dict)
    ignores: tuple[Ignore, ...] = ()


def read_config(given: SettingsChoice) -> Config:
    path = settings_file(given)
    table = settings_in(path) if path else None
    return Config() if path is None or table is None else _Reader(path).config(table)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path

    def config(self, table: Any) -> Config:
        self._require_table("the settings", table, _KEYS)
        baseline = table.get("baseline")
        if not isinstance(table.get("strict", False), bool):
            self._refuse("strict must be true or false")
        if not isinstance(baseline, str | None):
            self._refuse("baseline must be a file's name")
        orders = table.get("import-orders", [])
        if not isinstance(orders, list) or not all(isinstance(order, list) for order in orders):
            self._refuse('import-orders must be a list of lists, such as [["torch", "mypackage"]]')
        ignores = table.get("ignore", [])
        if not isinstance(ignores, list):
            self._refuse("write each ignore under [[tool.symscope.ignore]]")
        return Config(
            file=self._path,
            fail_on=self._choice(
                "fail-on", table.get("fail-on", "error"), ("error", "warning", "never")
            ),
            strict=table.get("strict", False),
            baseline=self._path.parent / baseline if baseline else None,
            cpu=self._choice("cpu", table["cpu"], tuple(PROCESSORS)) if "cpu" in table else None,
            companions=tuple(map(self._target, self._strings("with", table.get("with", [])))),
            import_orders=tuple(self._strings("import-orders", order) for order in orders if order),
            severities=self._severities(table.get("severity", {})),
            ignores=tuple(map(self._ignore, ignores)),
        )

    def _severities(self, table: Any) -> dict[str, Any]:
        if table != {}:
            self._require_table("severity", table, _rule_names())
        return {rule: self._choice(f"severity.{rule}", table[rule], SEVERITIES) for rule in table}

    def _ignore(self, entry: Any) -> Ignore:
        self._require_table("an ignore", entry, _IGNORE_KEYS)
        if ("id" in entry) == ("rule" in entry) or not all(
            isinstance(v, str) for v in entry.values()
        ):
            self._refuse("an ignore has either an id or a rule, and a reason, all strings")
        pattern = entry.get("id") or f"{self._choice('rule', entry.get('rule'), _rule_names())}:*"
        if not entry.get("reason", "").strip():
            self._refuse(f"the ignore of {pattern} needs a reason")
        return Ignore(pattern, entry["reason"])

    def _target(self, text: str) -> str:
        """A path is relative to the file, wherever the command is run."""
        is_path = "@" not in text and ("/" in text or text.endswith(".whl") or text[:1] == ".")
        return str(self._path.parent / text) if is_path else text

    def _strings(self, key: str, values: Any) -> tuple[str, ...]:
        if not isinstance(values, list) or not all(v and isinstance(v, str) for v in values):
            self._refuse(f"{key} must be a list of strings")
        return tuple(values)

    def _choice(self, key: str, value: Any, choices: Collection[str]) -> str:
        if not isinstance(value, str) or value not in choices:
            self._refuse(f"{key} cannot be {value!r}{_suggestion(str(value), choices)}")
        return value

    def _require_table(self, what: str, table: Any, keys: Collection[str]) -> None:
        if not isinstance(table, dict):
            self._refuse(f"{what} must be a table, with keys such as {', '.join([*keys][:3])}")
        for key in table:
            if key not in keys:
                self._refuse(f"unknown key {key!r} in {what}{_suggestion(key, keys)}")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self._path}: [tool.symscope]: {cause}")


def _suggestion(word: str, choices: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower().replace("_", "-"), choices, 1)
    return f"; did you mean {close[0]!r}?" if close else f"; there are {', '.join(choices)}"


def _rule_names() -> list[str]:
    from symscope.commands.rules.command import rules  # it imports every command

    return [rule.name for rule in rules()]
