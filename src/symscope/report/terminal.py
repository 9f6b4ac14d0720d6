"""The one way out for all that a command prints or writes as its result."""

import re
from pathlib import Path

import click

from symscope.credentials import redacted
from symscope.errors import Error
from symscope.files.atomic import write_output
from symscope.files.overwrites import writes
from symscope.findings.wording import printable

# Our own styles pass: colours, bold, dim and reset. So do line ends and tabs.
_SUSPECT = re.compile(r"(\x1b\[(?:[012]|22|3[1-6])m)|[^\n\t -~]")
OUTPUT_ROLE = "--output"


def harmless(text: str) -> str:
    """The text without credentials, and with any control character that a renderer left escaped."""
    return _SUSPECT.sub(lambda found: found[1] or printable(found[0]), redacted(text))


def show(text: str, output: Path | None = None) -> None:
    """Write a result to a file, or to standard output."""
    if output is None:
        click.echo(harmless(text), nl=False)
        return
    writes(output, OUTPUT_ROLE)  # a reader may have taken the first refusal for a damaged file
    try:
        write_output(output, click.unstyle(harmless(text)).encode("utf-8", "backslashreplace"))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"{output} could not be written: {error.strerror}") from None


def tell(text: str) -> None:
    """Write whole lines of progress or diagnostics to standard error."""
    click.echo(harmless(text).removesuffix("\n"), err=True)
