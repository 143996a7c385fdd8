"""What a failed request says."""

import re
from collections.abc import Mapping
from http import HTTPStatus

from workbench.errors import WorkbenchError

_EXCERPT_CHARS = 300
_REMEDIES = {
    401: "Check the key or password.",
    403: "Check that your key may read this. Some sites also ask for a User-Agent with your email.",
    404: "Check the URL.",
    407: "Check the user and password in HTTPS_PROXY or HTTP_PROXY.",
    410: "Check the URL.",
    429: "Send fewer requests a second, or try again later.",
}


class HttpError(WorkbenchError, OSError):
    """A request failed. Secrets are masked in the message, `url` and `body`.

    `headers` are those of the reply, if there was one.
    """

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        body: str = "",
    ) -> None:
        super().__init__(message)
        self.url = ""
        self.transient = transient
        """Whether it was a fault of the network that may pass."""
        self.status = status
        """None unless the server answered with an error."""
        self.headers = headers or {}
        self.body = body
        """The start of the server's answer."""


def refusal(status: int, headers: Mapping[str, str], body: str) -> HttpError:
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    words = " ".join(re.sub(r"<[^<>]*>|[\x00-\x1f\x7f-\x9f]", " ", body).split())
    said = f" ({words[:_EXCERPT_CHARS]!r})" if words else ""
    usual = "Try again later." if status >= 500 else "Check the URL and its parameters."
    return HttpError(
        f"the server answered {status}{phrase}{said}. {_REMEDIES.get(status, usual)}",
        status=status,
        headers=headers,
        body=body,
    )


def too_slow(timeout: float) -> HttpError:
    return HttpError(
        f"it timed out: the server sent little or nothing for {timeout:g} s. "
        "Try again later, or raise the timeout.",
        transient=True,
    )
