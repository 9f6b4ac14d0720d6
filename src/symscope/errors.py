"""The errors that reach callers. Each message names the input and the cause."""


class Error(Exception):
    """symscope could not do its job."""


class InputError(Error):
    """A target or an option is missing, malformed or contradicts another."""


class DownloadError(Error):
    """A package index failed, or has no file that fits."""


class NoSuchModule(InputError):
    def __init__(self, module: str) -> None:
        super().__init__(module)
        self.module = module

    def __str__(self) -> str:
        return f"--import {self.module}: no such module among the targets"
