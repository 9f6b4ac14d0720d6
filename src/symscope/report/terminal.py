"""The last guard before text is shown, for a name that a renderer has failed to escape."""

import re

from symscope.rules.wording import printable

# Our own styles pass: colours, bold, dim and reset. So do line ends and tabs.
_SUSPECT = re.compile(r"(\x1b\[(?:[012]|22|3[1-6])m)|[^\n\t -~]")


def harmless(text: str) -> str:
    return _SUSPECT.sub(lambda found: found[1] or printable(found[0]), text)
