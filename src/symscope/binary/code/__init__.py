"""What a binary's instructions do, above all those that run when it is loaded.

Decoding costs microseconds an instruction, and a large library runs millions at load. So byte
patterns first narrow the code down to the few functions that may matter, and only those are
decoded.
"""
