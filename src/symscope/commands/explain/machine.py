"""The platform and Python that a log was written on, where it tells."""

import re

from symscope.platforms.machine import platforms_of_tag

_ARCH = r"(x86_64|aarch64|arm64|riscv64|ppc64le|s390x|i686|armv7l|loongarch64)"
_TAG = re.compile(rf"\b(manylinux|musllinux|macosx)(?:\d+|_\d+_\d+)?_{_ARCH}|\bwin_(amd64|arm64)")
_LINUX = re.compile(rf"{_ARCH}-linux-(gnu|musl)|linux[-_]{_ARCH}")
_PYTHON = re.compile(r"(?:cpython-|\bcp|[Pp]ython)3\.?(\d\d?t?)\b")


def machine_flags(text: str) -> dict[str, str]:
    flags = {}
    if (platform := _platform(text)) and platforms_of_tag(platform):
        flags["platform"] = platform
    if python := python_in(text):
        flags["python"] = python
    return flags


def python_in(text: str) -> str | None:
    found = _PYTHON.search(text)
    return f"3.{found[1]}" if found else None


def _platform(text: str) -> str | None:
    if tag := _TAG.search(text):
        return f"windows-{tag[3]}" if tag[3] else f"{tag[1]}-{tag[2]}"
    if linux := _LINUX.search(text):
        return f"{'musllinux' if linux[2] == 'musl' else 'linux'}-{linux[1] or linux[3]}"
    if re.search(r"-darwin\b|[.]dylib\b|ADRP in", text):
        return "macos-x86_64" if "x86_64" in text and "arm64" not in text else "macos-arm64"
    return "windows-x86_64" if re.search(r"(?i)[.](dll|pyd)\b|DLL load|LNK\d", text) else None
