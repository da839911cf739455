"""How a model's server is reached: its address, the proxy on the way, and the client."""

import functools
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib import request

import httpx
import socksio

# The server was not reached, so nothing was spent.
CONNECTION_ERRORS = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.ProxyError,
    socksio.ProtocolError,
)


def endpoint(base_url: str, path: str) -> httpx.URL:
    """Adds the path to the address. A query, such as Azure's api-version, stays at the end."""
    address, mark, query = base_url.partition("?")
    return httpx.URL(address + path + mark + query)


def client_for(url: httpx.URL, timeout: httpx.Timeout) -> httpx.AsyncClient:
    """Makes a client. The first call blocks while it loads the certificates."""
    _, proxy = _proxy_for(url)
    try:
        return httpx.AsyncClient(
            timeout=timeout, verify=_tls_context(), proxy=proxy, trust_env=False
        )
    except (ValueError, httpx.InvalidURL):
        raise httpx.ProxyError("a proxy must be an http, https or socks5 address") from None


def connection_advice(url: httpx.URL, setting: str) -> str:
    variable, proxy = _proxy_for(url)
    if proxy:
        return f"Check the proxy in {variable}, or add {url.host} to no_proxy."
    is_hosted = url.scheme == "https" and not _is_local(url)
    return f"{'Check your network' if is_hosted else 'Start the server'}, or correct {setting}."


def _proxy_for(url: httpx.URL) -> tuple[str, str | None]:
    """Returns the proxy and its variable. httpx's own lookup knows no ranges in `no_proxy`."""
    proxies = request.getproxies()
    scheme = next((each for each in (url.scheme, "all") if each in proxies), None)
    exceptions = proxies.get("no", "").replace(",", " ").split()
    # A proxy cannot reach this machine's own servers.
    if not scheme or _is_local(url) or any(_covers(each, url) for each in exceptions):
        return "", None
    proxy = proxies[scheme]
    return f"{scheme}_proxy", proxy if "://" in proxy else f"http://{proxy}"


def _covers(exception: str, url: httpx.URL) -> bool:
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(exception.strip("[]"), strict=False)
    domain = exception.lower().rpartition("://")[2].lstrip("*.")
    names = f".{url.host}", f".{url.host}:{url.port}"
    return exception == "*" or any(name.endswith(f".{domain}") for name in names)


def _is_local(url: httpx.URL) -> bool:
    return url.host in ("localhost", "::1") or url.host.startswith("127.")


@functools.cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
