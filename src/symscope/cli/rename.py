from pathlib import Path

import click

from symscope.cli.options import emit, output_options
from symscope.commands.rename import text as rename_text
from symscope.commands.rename.command import rename


@click.command("rename")
@click.argument("archives", metavar="ARCHIVE...", nargs=-1, required=True)
@click.option("--prefix", metavar="P", required=True, help="Goes before each name, as in mylib_.")
@click.option("--output-dir", metavar="DIR", required=True, help="For the copies and the header.")
@click.option("--header-only", is_flag=True, help="Write only the header, to rebuild with.")
@click.option("--objcopy", metavar="PROGRAM", help="[default: llvm-objcopy, else objcopy]")
@output_options
def command(
    archives: tuple[str, ...],
    prefix: str,
    output_dir: str,
    header_only: bool,
    objcopy: str | None,
    form: str,
    output: Path | None,
    verbose: bool,
) -> None:
    """Put a prefix before the symbols of static libraries. Runs objcopy.

    Writes a renamed copy of each ARCHIVE, and one header that maps the old names for the code that
    uses them. Give archives that refer to each other together.
    """
    result = rename(
        archives, prefix=prefix, output_dir=output_dir, header_only=header_only, objcopy=objcopy
    )
    emit(result, lambda: rename_text.render(result, verbose), form, output)
