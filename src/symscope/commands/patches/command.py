"""The public function of `patches`."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from symscope.commands.patches.diffs import Commit, DamagedDiff, parse
from symscope.commands.patches.files import PatchFile, patch_files
from symscope.commands.patches.results import Patch, PatchReport
from symscope.commands.patches.rules import RULES, Examined, describe
from symscope.commands.patches.series import judge
from symscope.commands.patches.styles import STYLES
from symscope.commands.patches.tags import Tag, read_tag
from symscope.commands.patches.tree import Tree
from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.findings.records import Finding, Unchecked
from symscope.findings.wording import printable
from symscope.inputs.keywords import Target, Targets, strings
from symscope.rules.load import unreadable_file

_REGENERATE = "write it again with `git format-patch` or `diff -u`"


def patches(paths: Targets, *, style: str = "rise", source: Target | None = None) -> PatchReport:
    """Check each patch's Upstream-Status tag and, given `source`, whether it still applies.

    `paths` are patch files or folders of them. Together they are one series.
    """
    if style not in STYLES:
        raise InputError(f"no style is named {style!r}; there are {' and '.join(STYLES)}")
    if source is not None and not os.path.isdir(source):
        raise InputError(f"{os.fspath(source)}: the source is not a folder")
    reads(*filter(None, [source]))
    files, unchecked = _gather(strings(paths))

    series: dict[str, list[Commit]] = {}
    damage: dict[str, str] = {}
    for file in files:
        try:
            series[file.name] = parse(file.text)
        except DamagedDiff as error:
            damage[file.name] = file.error or str(error)
    verdicts = {}
    if source is not None:
        verdicts = dict(zip(series, judge([*series.values()], Tree(Path(source))), strict=True))

    findings: list[Finding] = []
    records = []
    for file in files:
        name = file.name
        tag = Tag("unreadable") if file.error else read_tag(file.text, STYLES[style])
        patch = Examined(name, STYLES[style], tag, verdicts.get(name))
        findings += [finding for rule in RULES for finding in rule.check(patch)]
        if file.error or (name in damage and source is not None):
            findings.append(_unreadable(name, damage[name]))
        elif name in damage:  # the tag, which is all that was asked about, could be read
            unchecked.append(_unchecked("damaged-diff", name, damage[name], _REGENERATE))
        unchecked += _unchecked_steps(patch)
        records.append(_record(patch, has_source=source is not None))
    counts = Counter(sorted(record.status for record in records))
    return PatchReport(
        findings=tuple(findings),
        unchecked=tuple(unchecked),
        patches=tuple(records),
        counts=dict(counts.most_common()),
        style=style,
    )


def _gather(paths: tuple[str, ...]) -> tuple[list[PatchFile], list[Unchecked]]:
    if not paths:
        raise InputError("give a patch file, or a folder of them")
    files: dict[str, PatchFile] = {}
    empty = []
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"{path}: no such file or folder")
        found = list(patch_files(Path(path), is_alone=len(paths) == 1))
        for file in found:
            files.setdefault(os.path.abspath(file.path), file)
        if not found:
            cause, fix = "it has no *.patch or *.diff file", "name patches with other endings"
            empty.append(_unchecked("no-patches", Path(path).as_posix(), cause, fix))
    if not files:
        raise InputError("\n".join(f"{item.message}: {item.fix}" for item in empty))
    return list(files.values()), empty


def _record(patch: Examined, has_source: bool) -> Patch:
    verdict = patch.verdict
    return Patch(
        file=patch.name,
        status=patch.tag.status,
        detail=printable(patch.tag.detail) if patch.tag.detail else None,
        line=patch.tag.line,
        applies=verdict.applies if verdict else "unchecked" if has_source else None,
        strip=verdict.strip if verdict else None,
    )


def _unreadable(name: str, cause: str) -> Finding:
    return unreadable_file.RULE.finding(
        "error",
        [name],
        f"{name} cannot be read: {cause}",
        fix=[f"check the file, or {_REGENERATE}"],
        files=[name],
    )


def _unchecked_steps(patch: Examined) -> Iterator[Unchecked]:
    if steps := patch.steps("unchecked"):
        cause = "; ".join(map(describe, steps))
        if patch.steps("applies") and patch.verdict and patch.verdict.applies == "unchecked":
            cause += "; the rest applies"
        fix = "run `git apply --check` on it, with and without `-R`"
        yield _unchecked("unchecked-change", patch.name, cause, fix)


def _unchecked(kind: str, name: str, cause: str, fix: str) -> Unchecked:
    message = printable(f"{name}: {cause}")
    return Unchecked(id=f"{kind}:{name}", message=message, fix=fix, files=(name,), libraries=())
