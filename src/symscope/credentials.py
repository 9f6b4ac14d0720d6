"""Removing the secrets from the URLs in a text.

The text may be JSON, TOML or HTML, so a URL never takes in the quote that closes its string.
"""

import re

_CHARACTER = r"""(?!\\n)(?:[^\s"]|"(?![\s,:\]}>]))"""
# pathlib turns the two slashes of a URL that was given for a file into one.
_URL = re.compile(rf"(://|(?<=http):[/\\]+|(?<=https):[/\\]+)((?:{_CHARACTER})+)", re.IGNORECASE)
# The first form is a password with an unescaped slash: no port follows its colon.
_USER = re.compile(r"(?!git@)(?:(?![A-Z]:[/\\])[^/:\[]*:(?!\d+/).*|[^/]*)@")
_CONDA_TOKEN = re.compile(r"^([^/]*conda[^/]*)/t/[\w-]+")
# A query ends before the punctuation of the sentence around it.
_QUERY_TEXT = r"""(?:[^\s"'<>\\#`]|\\u0026)*[^\s"'<>\\#`.,:;)\]]"""
_QUERY = re.compile(rf"\?{_QUERY_TEXT}")
# HTTP clients log a request by its path alone.
_PATH_WITH_QUERY = re.compile(rf"(?<!\S)(/[^\s?]*)\?(?=[\w-]+=){_QUERY_TEXT}")
# Any other parameter may be a token. These name a bug, a commit or a message.
_PUBLIC_QUERY = re.compile(r"\?(?:(?:id|[ahlmp])=[\w./+-]*+(?:&amp;|[&;]|$))++")


def redacted(text: str) -> str:
    """The text without its URLs' user names, passwords, tokens and signed queries."""
    if "?" in text:
        text = _PATH_WITH_QUERY.sub(r"\1", text)
    if ":/" not in text and ":\\" not in text:
        return text
    return _URL.sub(lambda url: url[1] + _without_secrets(url[2]), text)


def _without_secrets(rest: str) -> str:
    """`rest` follows a scheme. It may hold further URLs, as a list without spaces does."""
    parts = []
    for part in rest.split("://"):
        user = _USER.match(part)
        parts.append(_CONDA_TOKEN.sub(r"\1", part[user.end() :] if user else part))
    return _QUERY.sub(lambda q: q[0] if _PUBLIC_QUERY.fullmatch(q[0]) else "", "://".join(parts))
