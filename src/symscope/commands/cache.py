"""What the cache holds."""

from collections.abc import Iterator

from symscope.cache.limit import CacheUsage
from symscope.findings.wording import count, printable
from symscope.report.common import joined


def render(usage: CacheUsage) -> str:
    return joined(_lines(usage))


def _lines(usage: CacheUsage) -> Iterator[str]:
    if usage.freed is not None:
        yield f"Freed {_size(usage.freed)}."
    yield f"{printable(usage.folder)}: {_size(usage.size)} of at most {_size(usage.limit)}"
    yield f"  facts of {count(usage.facts, 'binary', 'binaries')}: {_size(usage.facts_size)}"
    yield f"  {count(usage.wheels, 'downloaded wheel')}: {_size(usage.wheels_size)}"


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
