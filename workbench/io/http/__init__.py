"""The one HTTP client. requests is loaded by the first request."""

from workbench.io.http.client import DEFAULT_TIMEOUT, Client, Download, Response
from workbench.io.http.errors import HttpError
from workbench.io.http.retries import RateLimit, Retry

__all__ = ["DEFAULT_TIMEOUT", "Client", "Download", "HttpError", "RateLimit", "Response", "Retry"]
