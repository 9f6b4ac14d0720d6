"""The position in a stream that is read from somewhere other than a file."""

from io import SEEK_CUR, SEEK_END, SEEK_SET


class Seeking:
    """Comes before a class of `io` among the bases. The stream sets `size`."""

    size: int
    _position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = SEEK_SET, /) -> int:
        origin = {SEEK_SET: 0, SEEK_CUR: self._position, SEEK_END: self.size}[whence]
        self._position = max(0, origin + offset)
        return self._position
