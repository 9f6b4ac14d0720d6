"""`patches`: the status tags of patches, and whether they still apply."""

from symscope.commands.patches.rules import RULES

__all__ = ["RULES"]
