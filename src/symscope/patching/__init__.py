"""`patches`: the status tags of patches, and whether they still apply."""

from symscope.patching.rules import RULES

__all__ = ["RULES"]
