"""The HTTP client with which a model's server is reached."""

import functools
import ssl

import httpx


def client_for(url: httpx.URL, timeout: httpx.Timeout) -> httpx.AsyncClient:
    """The first call blocks while it loads the certificates."""
    # A proxy cannot reach this machine's own servers.
    is_local = url.host in ("localhost", "::1") or url.host.startswith("127.")
    return httpx.AsyncClient(timeout=timeout, verify=_tls_context(), trust_env=not is_local)


@functools.cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
