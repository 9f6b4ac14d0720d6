import click

from symscope.report import schema


@click.command("schema")
@click.argument("of", metavar="[COMMAND]", type=click.Choice(list(schema.RESULTS)), required=False)
def command(of: str | None) -> None:
    """Print the JSON Schema of a command's JSON, or of all."""
    click.echo(schema.render(of), nl=False)
