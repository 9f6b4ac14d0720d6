"""The rules of `check`. Each is one file: a function from an analysis to findings."""
