"""The other projects whose repositories a package's metadata and notices link to."""

import re

from symscope.binary.model import text
from symscope.components.entries import name_key
from symscope.inputs.install.distribution import header_values

_REPOSITORY = re.compile(r"https?://git(?:hub|lab)[.]com/[\w-]+/([\w+-]{3,})")
# What a binding's name adds to its library's.
_AFFIX = re.compile(r"^(python|py|cy)|(4py|python|py|libs?)$")
_OWN_LINKS = (b"Home-page", b"Project-URL", b"Download-URL")


def linked_projects(project: str, metadata: bytes, notices: str = "") -> dict[str, str]:
    """Their addresses by name. A package's own repository counts if the package only binds it."""
    headers = " ".join(value for name in _OWN_LINKS for value in header_values(metadata, name))
    own = {name_key(name) for name in _REPOSITORY.findall(headers)}
    own -= {name_key(_AFFIX.sub("", project.lower()))}
    own |= {name_key(word) for word in re.split(r"[-_.]", project)}
    links = _REPOSITORY.finditer(f"{notices} {text(metadata)}")
    return {link[1]: link[0] for link in links if name_key(link[1]) not in own}
