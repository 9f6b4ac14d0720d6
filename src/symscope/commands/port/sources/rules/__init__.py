"""One obstacle a file."""
