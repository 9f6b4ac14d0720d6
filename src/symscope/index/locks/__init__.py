"""What a project installs: by the lock of pip, uv, Poetry or PDM, or by its pyproject.toml."""
