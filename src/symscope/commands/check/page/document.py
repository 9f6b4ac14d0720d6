"""Putting the parts into one file that can fetch nothing and run only its own script."""

import base64
import hashlib
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from symscope.commands.check.page import picture
from symscope.commands.check.page.process import Process
from symscope.commands.check.page.symbols import SymbolTable
from symscope.commands.licenses.results import Component
from symscope.findings import wording
from symscope.findings.records import Report

_FOLDER = Path(__file__).parent
_SCRIPTS = ("outline.js", "table.js", "search.js", "page.js")


def document(
    report: Report,
    processes: Sequence[Process],
    table: SymbolTable,
    components: Sequence[Component],
) -> str:
    style = _static("page.css")
    script = '"use strict";\n' + "\n".join(map(_static, _SCRIPTS))
    by_package = defaultdict(list)
    for component in components:
        by_package[component.package].append(component)
    template = _environment().get_template("page.html")
    html = template.render(
        report=report,
        tally=Counter(finding.severity for finding in report.findings),
        packages=sorted({name for item in report.analysed for name in item.packages}),
        pictures=[(process, picture.draw(process)) for process in processes],
        components=by_package,
        style=Markup(style),
        script=Markup(script),
        style_hash=_hash(style),
        script_hash=_hash(script),
        data=_packed(table.data(_sets(report, processes))),
    )
    # ASCII survives any console, pipe and mail program.
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _sets(report: Report, processes: Sequence[Process]) -> dict[str, Collection[str]]:
    """The symbols behind each link, under the keys that the templates use."""
    sets: dict[str, Collection[str]] = {}
    for install, process in enumerate(processes):
        for number, flow in enumerate(process.flows):
            sets[f"flow-{install}-{number}"] = flow.taken | flow.kept
    return sets | {f"finding-{n}": finding.symbols for n, finding in enumerate(report.findings)}


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "counted": wording.count,
        "leaf": wording.leaf,
        "listing": wording.listing,
        "fitted": picture.fitted,
        "short_name": picture.short_name,
    }
    return environment


def _as_text(value: object) -> object:
    """Escaping stops markup, but not a name that reverses or hides the text around it."""
    is_input = isinstance(value, str) and not isinstance(value, Markup)
    return wording.printable(str(value)) if is_input else value


def _static(name: str) -> str:
    return (_FOLDER / "static" / name).read_text("ascii")


def _hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _packed(data: object) -> str:
    return base64.b64encode(
        zlib.compress(json.dumps(data, separators=(",", ":")).encode())
    ).decode()
