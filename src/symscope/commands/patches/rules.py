"""The rules of `patches`."""

from collections.abc import Iterator
from dataclasses import dataclass

from symscope.commands.patches.applying import Result, Step
from symscope.commands.patches.hunks import LINE_ENDINGS
from symscope.commands.patches.series import Verdict
from symscope.commands.patches.styles import Style
from symscope.commands.patches.tags import NAME, Tag
from symscope.findings.records import Finding, Location
from symscope.findings.rule import Rule
from symscope.findings.wording import listing

_WIDEST = 200


@dataclass(frozen=True)
class Examined:
    name: str
    style: Style
    tag: Tag
    verdict: Verdict | None

    def steps(self, result: Result) -> list[Step]:
        return [s for s in self.verdict.steps if s.result == result] if self.verdict else []


def describe(step: Step) -> str:
    hunk = f", hunk {step.hunk}" if step.hunk else ""
    reason = f": {step.reason}" if step.reason else ""
    return f"{step.file}{hunk} (line {step.line} of the patch){reason}"


def _upstream_status(patch: Examined) -> Iterator[Finding]:
    tag, style = patch.tag, patch.style
    if not tag.corrected:
        return
    if tag.line is None:
        headline, evidence = f"{patch.name}: the {NAME} tag is missing", []
    else:
        headline = f"{patch.name}:{tag.line}: {'; '.join(tag.faults)}"
        evidence = [f"line {tag.line}: {tag.written[:_WIDEST]}"]
    if tag.status == "missing":
        advice = "add this above the diff, or another status if upstream has seen the patch:"
    elif tag.corrected.endswith(("<URL>]", "<reason>]")) or "<status>" in tag.corrected:
        advice = "write the tag on one line, and fill in the <…>:"
    else:
        advice = "write the tag on one line:"
    forms = [f"{status} [{need}]" if need else status for status, need in style.statuses.items()]
    yield UPSTREAM_STATUS.finding(
        "error",
        [patch.name],
        headline,
        evidence=evidence,
        why=f"{style.title}'s form takes {listing(forms, len(forms), 'or')}.",
        fix=[advice, tag.corrected],
        files=[Location(file=patch.name, line=tag.line)],
    )


def _conflict(patch: Examined) -> Iterator[Finding]:
    if steps := patch.steps("conflicts"):
        upstream = [f"already upstream: {describe(step)}" for step in patch.steps("upstream")]
        fix = "rebase the patch on this source"
        if all(step.reason.startswith(LINE_ENDINGS) for step in steps):
            fix = "give the patch the source's line endings (LF or CRLF)"
        yield CONFLICT.finding(
            "error",
            [patch.name],
            f"{patch.name} conflicts with the source in {listing(step.file for step in steps)}",
            evidence=[*map(describe, steps), *upstream],
            why="It applies neither forwards nor in reverse.",
            fix=[fix],
            files=[Location(file=patch.name, line=steps[0].line), *(step.file for step in steps)],
        )


def _already_upstream(patch: Examined) -> Iterator[Finding]:
    steps = patch.steps("upstream")
    if not steps or patch.steps("conflicts"):
        return
    is_whole = not patch.steps("applies") and not patch.steps("unchecked")
    yield ALREADY_UPSTREAM.finding(
        "warning",
        [patch.name],
        f"{patch.name} is {'already' if is_whole else 'partly'} upstream",
        evidence=[] if is_whole else [f"already upstream: {describe(step)}" for step in steps],
        why="The source has these changes, so applying the patch as it is would fail.",
        fix=["drop the patch" if is_whole else "drop those parts from the patch"],
        files=[Location(file=patch.name, line=steps[0].line), *(step.file for step in steps)],
    )


UPSTREAM_STATUS = Rule(
    "upstream-status",
    """A patch's `Upstream-Status` tag is missing or malformed.

    The tag records whether upstream has seen a patch, so that it can be dropped one day. RISE's
    and Yocto's checks reject a patch without a valid one; `--style` chooses between their forms.

    Write the corrected tag that the finding shows, at the start of a line above the diff.
    """,
    _upstream_status,
)

CONFLICT = Rule(
    "patch-conflict",
    """A patch does not apply to the source given with `--source`.

    A hunk fits neither forwards nor in reverse, a file is missing or in the way, or a path leads
    outside the source. As in `git apply`, a hunk may move, but all of its context must match.

    Rebase the patch. Start with the first of a series, since later ones may build on it.
    """,
    _conflict,
)

ALREADY_UPSTREAM = Rule(
    "already-upstream",
    """The source given with `--source` already has a patch's changes, or some of them.

    The patch, or each hunk that the finding lists, applies in reverse. It is a warning.

    Drop the patch, or those hunks.
    """,
    _already_upstream,
)

RULES: tuple[Rule[Examined], ...] = (UPSTREAM_STATUS, CONFLICT, ALREADY_UPSTREAM)
