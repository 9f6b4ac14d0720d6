"""What start-up code can learn of the machine beyond the files of its own layout."""


class Surroundings:
    """These defaults know nothing. The loaders give better answers."""

    is_environment = False  # what is not installed is absent, not merely left out
    is_real_system = False  # as opposed to the little that a tag promises
    can_search = False

    def has_library(self, name: str) -> bool | None:
        """Whether ctypes would find a library by this name. None if earlier loads may decide."""
        return None

    def find_library(self, name: str) -> str | None:
        """As `ctypes.util.find_library`, if `can_search`."""
        return None
