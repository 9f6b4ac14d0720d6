"""Users' files: writing one whole or not at all, never over an input, and reading TOML."""
