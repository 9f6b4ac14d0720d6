"""Three-valued logic: None is what the text doesn't settle."""

from collections.abc import Sequence

Truth = bool | None


def negate(value: Truth) -> Truth:
    return None if value is None else not value


def every(values: Sequence[Truth]) -> Truth:
    return False if False in values else None if None in values else True


def some(values: Sequence[Truth]) -> Truth:
    return True if True in values else None if None in values else False
