import click

from symscope.commands import schema
from symscope.report.terminal import show


@click.command("schema")
@click.argument("of", metavar="[COMMAND]", type=click.Choice(list(schema.RESULTS)), required=False)
def command(of: str | None) -> None:
    """Print the JSON Schema of a command's JSON, or of all."""
    show(schema.render(of))
