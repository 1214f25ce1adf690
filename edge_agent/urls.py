"""URLs of brokers and cameras, taken apart so that their passwords stay out of messages."""

from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from edge_agent.errors import FalcnError


@dataclass(frozen=True)
class Url:
    """A parsed URL that prints only its scheme, host and port: cameras take passwords in the path and query too."""

    scheme: str
    host: str
    port: int | None
    target: str = field(repr=False)
    """The path and the query."""
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Url":
        """Parse a URL, or raise a `FalcnError` that quotes none of it."""
        advice = "in a user name or password, write / ? # [ ] as %2F %3F %23 %5B %5D, and elsewhere write @ as %40"
        try:
            parts = urlsplit(text.strip())
            port = parts.port
        except ValueError:  # its message would quote a piece of the password
            raise FalcnError(f"the URL's host or port is not valid: {advice}") from None
        if "@" in parts.path + parts.query + parts.fragment:
            raise FalcnError(f"the URL can be read in two ways: {advice}")
        if not parts.hostname:
            raise FalcnError("the URL names no host")
        target = parts.path + (f"?{parts.query}" if parts.query else "")
        username, password = (text and unquote(text) for text in (parts.username, parts.password))
        return cls(parts.scheme, parts.hostname, port, target, username, password)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + (f":{self.port}" if self.port else "")
