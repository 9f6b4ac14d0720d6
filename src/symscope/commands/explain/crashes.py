"""The ways in which shells, runners and runtimes say that a process crashed."""

import re

from symscope.commands.explain.templates import Trigger

_PHRASES = (
    *("Segmentation fault", "segmentation fault", "Bus error", "bus error", "Abort trap"),
    *("Illegal instruction", "illegal hardware instruction", "Floating point exception"),
    *("Trace/BPT trap", "Trace/breakpoint trap", "(core dumped)", "zsh: abort", " segfault at "),
    *("Fatal Python error:", "fatal exception", "terminate called", "libc++abi: terminating"),
    *("uncaught target signal", "stack smashing detected", "double free or corruption"),
    *("free(): invalid", "crashed while running", "access violation reading", "kernel died"),
    *("access violation writing", "Kernel crashed", "kernel appears to have died"),
)
_SIGNALS = "SEGV|ABRT|BUS|ILL|FPE|TRAP"
# 128 plus a signal, minus a signal, and Windows' statuses in their three spellings.
_STATUSES = r"13[24569]\b|-(?:4|6|8|11)\b|0x[cC]0000[0-9a-fA-F]{3}\b|-107374\d{4}|322122\d{4}"

CRASH = re.compile(
    "|".join(map(re.escape, _PHRASES))
    + rf"|(?:[Ss]ignal:? (?:\d+,? )?\(?|<Signals\.|by |with )SIG(?:{_SIGNALS})\b"
    + r"|(?:by|with|caught|received) signal (?:4|6|7|8|11)\b|\bEXC_(?:BAD_\w+|CRASH)\b"
    + rf"|(?i:exit(?:ed with)?|exception|return) (?i:code|status):? (?:{_STATUSES})"
    + r"|\[WinError (?:-107374|322122)\d{4}\]|^\s*Aborted\s*$|: +\d+ Aborted\b"
)
# Configure scripts run programs to see whether they crash.
PROBE = re.compile(r"\bconftest\b(?!\.py)|\bcmTC_|^checking ")
# Each names one whole word, so that the parts of a log that lack it are not searched.
_WORDS = "signal signal: Signal Signal: died Aborted EXC_BAD_ACCESS EXC_CRASH".split()
TRIGGERS = frozenset(
    [
        *(
            Trigger(phrase, frozenset([phrase.split()[phrase.count(" ") > 1]]))
            for phrase in _PHRASES
        ),
        *(Trigger(word, frozenset([word])) for word in _WORDS),
        *(
            Trigger(f"{word} {start}", frozenset([word]))
            for word in ("code", "code:", "status", "status:")
            for start in ("13", "-", "0x", "32")
        ),
    ]
)
