"""Proxies. The model's address is never looked up: only the proxy, on loopback, is reached."""

import socket
import threading

import httpx
import pytest

from agentroom.engine.http import connection_advice
from tests.support.agents import run_agent
from tests.support.model_server import chat

FAR = "http://model.invalid/v1"


@pytest.fixture
def socks_proxy(server):
    """Whatever address is asked for, the scripted model answers."""

    def serve():
        client, address = listener.accept()
        for reply in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)):
            client.recv(300)
            client.sendall(reply)
        server.process_request(client, address)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socks5://127.0.0.1:{listener.getsockname()[1]}"


def test_a_socks_proxy_and_a_range_in_no_proxy_work(server, socks_proxy, monkeypatch):
    monkeypatch.setenv("all_proxy", socks_proxy)
    monkeypatch.setenv("no_proxy", "fd00::/8, 10.0.0.0/8")
    server.will_answer(chat("Through."))
    assert run_agent("openai", base_url=FAR, model="m").reply == "Through."


def test_a_proxy_that_cannot_be_used_is_named(monkeypatch, server):
    monkeypatch.setenv("all_proxy", server.url.replace("http", "socks4"))
    monkeypatch.setattr("agentroom.engine.agents.http_model.MAX_RETRIES", 0)
    text = run_agent("openai", base_url=FAR, model="m").failure.text
    assert ("all_proxy" in text, "base_url" in text) == (True, False)


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("http://[fd00::7]:8080", "Start the server"),
        ("http://10.1.2.3", "Start the server"),
        ("https://api.inside.example", "Check your network"),
        ("https://outside.example", "Check the proxy in all_proxy"),
        ("https://notinside.example", "Check the proxy in all_proxy"),
    ],
)
def test_the_advice_fits_the_way_to_the_server(monkeypatch, url, advice):
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "fd00::/8,10.0.0.0/8,.inside.example")
    assert connection_advice(httpx.URL(url), "base_url").startswith(advice)
