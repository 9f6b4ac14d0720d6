"""Edits to a Mach-O file, thin or universal. Only the signature, at the end, changes size."""

from symscope.commands.fix.macho.slices import apply

__all__ = ["apply"]
