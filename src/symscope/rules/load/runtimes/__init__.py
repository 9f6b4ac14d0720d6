"""The kinds of `duplicate-runtime`, one a file."""
