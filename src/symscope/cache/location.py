"""Where symscope keeps what it can fetch or compute again."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The cache's folder, which may not exist yet."""
    if chosen := os.environ.get("SYMSCOPE_CACHE_DIR"):
        return Path(chosen).expanduser()
    return platformdirs.user_cache_path("symscope", appauthor=False)
