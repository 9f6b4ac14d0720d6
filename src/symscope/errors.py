"""The errors that reach callers. Each message names the input and the cause."""

from symscope.credentials import redacted


class Error(Exception):
    """symscope could not do its job."""

    def __init__(self, message: object) -> None:
        super().__init__(redacted(str(message)))

    def __reduce__(self) -> tuple[object, ...]:
        # The default calls the constructor with the message, but subclasses take other arguments.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InputError(Error):
    """A target or an option is missing, malformed or contradicts another."""


class NothingToCheck(InputError):
    """A folder holds nothing that can be installed, loaded or linked."""


class DownloadError(Error):
    """A package index failed, or has no file that fits."""


class NoSuchModule(InputError):
    def __init__(self, module: str) -> None:
        super().__init__(f"--import {module}: no such module among the targets")
        self.module = module
