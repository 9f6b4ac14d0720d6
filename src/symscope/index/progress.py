"""How downloads tell a front end what they are doing."""

from contextvars import ContextVar


class Progress:
    """A listener for downloads that shows nothing. All but `plan` run on several threads."""

    def step(self, words: str) -> None:
        """A long part of the work begins, which is not the download of a wheel."""

    def plan(self, files: int, total_bytes: int | None) -> None:
        """A batch is about to be downloaded. Cached and local files are not counted."""

    def start(self, filename: str, size: int | None) -> None:
        """One file's download begins."""

    def advance(self, filename: str, bytes_done: int) -> None:
        """So much of the file has arrived in all. A retry counts from zero again."""

    def finish(self, filename: str) -> None:
        """The download is over, whether or not it succeeded."""

    def trying(self, what: str) -> None:
        """A search is about to check these releases."""


# Set by a front end, so that the public functions need no argument for it.
listener: ContextVar[Progress] = ContextVar("listener")
