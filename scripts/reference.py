"""Write docs/reference.md from the commands' own help.

python scripts/dev.py python scripts/reference.py
"""

from pathlib import Path

import click

from symscope.cli import symscope

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"
HEAD = """# Reference

Every command and flag, as `symscope COMMAND --help` gives them. [Commands](commands.md) explains
what they share. `scripts/reference.py` writes this page.
"""


def section(name: str, parent: click.Context) -> str:
    command = symscope.get_command(parent, name)
    context = click.Context(command, parent, name)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    description = click.formatting.wrap_text(summary(command), 100, preserve_paragraphs=True)
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    records = filter(None, (option.get_help_record(context) for option in options))
    rows = "".join(f"| `{cell(flags)}` | {cell(meaning)} |\n" for flags, meaning in records)
    table = f"\n| Flag | Meaning |\n|---|---|\n{rows}" if rows else ""
    return f"## {name}\n\n```\n{usage}\n```\n\n{description}\n{table}"


def summary(command: click.Command) -> str:
    """Python 3.13 dedents docstrings, and earlier ones don't."""
    return "\n".join(line.strip() for line in command.help.strip().splitlines())


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def render() -> str:
    context = click.Context(symscope, info_name="symscope")
    names = symscope.list_commands(context)
    contents = " · ".join(f"[{name}](#{name})" for name in names) + "\n"
    return "\n".join([HEAD, contents, *(section(name, context) for name in names)])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
