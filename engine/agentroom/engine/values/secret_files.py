"""Knows a file of secrets by its name and a private key by its form, and names one that leaks."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

_SECRET_NAME = re.compile(
    r"(?i)(^|/)(\.env([._ -][^/]*|rc|rc\.local|~)?|([^/]+\.)?env\.(local|bak|old)|[^/]+\.env"
    r"|\.dev\.vars"
    r"|id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?(\.(bak|old|pem))?"
    r"|[._]netrc|\.(pgpass|pypirc|git-credentials|htpasswd|s3cfg|vault-token)|kubeconfig"
    r"|credentials|\.docker/config\.json|\.kube/config"
    r"|\.?(credentials|secrets?|token|client_secret[^/]*|service[_-]?account(-?_?key)?)\.json"
    r"|\.?(credentials|secrets?)\.(ya?ml|toml|txt|(auto\.)?tfvars)|\.secrets"
    r"|[^/]+\.(key|p12|pfx|jks|keystore|ppk|kdbx|tfstate(\.backup)?))$"
)
_HOLDS_NO_SECRET = re.compile(
    r"(?i)(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema|pub|public)([._-]|$)"
    r"|\.(py|[cm]?[jt]sx?|rb|php|go|rs|md)$"
)
_BEGIN, _END = (rf"-----{word} [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----" for word in ("BEGIN", "END"))
# What stands between a key's lines, also in a string of code, in a comment or in a diff.
_GAP = (
    r"""\\+[nr]|(?!-----END)[\s"'`,;#*>|+.\\-]"""
    r"|(?:Proc-Type|DEK-Info|Version|Comment):(?:(?!-----)[^\n\\])*+"
)
_PIECE = r"=?[A-Za-z0-9/](?:(?!-----)[\w+/=-])*+"
_WHOLE_KEY = re.compile(rf"{_BEGIN}((?:(?!{_BEGIN})(?:{_GAP}|{_PIECE}))*+){_END}")
_PIECES = re.compile(rf"{_GAP}|({_PIECE})")
# Of a key that is cut, or has other text between its lines, only the long lines can be told.
_CUT_KEY = re.compile(rf"{_BEGIN}|({_END})")
_LONG_LINE = re.compile(r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/=]{39,}")
_LONGEST_KEY = 14_000
_LONGEST_GAP = 160
SHORTEST_KEY = 16
# The tokens that their issuers mark as such.
_TOKEN = re.compile(
    r"(?:\b(?=gh[pousr]_|github_pat_|glpat-|npm_|pypi-AgE|xox[abp]-|[sr]k_live_|sk-(?:ant|proj|or)-)"
    r"|(?<=_authToken=))(?=[\w-]{0,99}\d)(?=[\w-]{0,99}[A-Z])[\w-]{30,}"
)


class LeakKind(StrEnum):
    FILE = "file"
    PRIVATE_KEY = "private_key"
    KNOWN_KEY = "known_key"


class Leak(NamedTuple):
    """A secret that a change adds. It does not hold the secret itself."""

    # Empty for the message of a commit.
    path: str
    line: int | None
    kind: LeakKind
    # A short digest, which tells it from other secrets.
    mark: str
    # Whether only earlier commits have it, and the files no longer do.
    is_in_history: bool = False

    @property
    def text(self) -> str:
        place = self.path or "A commit's message"
        what = {
            LeakKind.FILE: "is named as a file of secrets",
            LeakKind.PRIVATE_KEY: "holds a private key",
            LeakKind.KNOWN_KEY: "holds a key or a password",
        }[self.kind]
        return f"{place} {what}{', in an earlier commit' * bool(self.path and self.is_in_history)}"


def has_secret_name(path: str) -> bool:
    """Says whether a file is named as one that holds secrets, like `.env` but not its example."""
    name = path.rpartition("/")[2]
    return bool(_SECRET_NAME.search(path)) and not _HOLDS_NO_SECRET.search(name)


def tokens(text: str) -> list[str]:
    """Returns the keys in a text that are known by their form, such as GitHub's."""
    return _TOKEN.findall(text)


def private_keys(text: str) -> Iterator[list[tuple[int, int]]]:
    """Yields, for each private key in a text, where each of its lines starts and ends."""
    if "PRIVATE KEY" not in text:
        return
    whole = set[int]()
    for key in _WHOLE_KEY.finditer(text):
        whole |= {key.start(), key.end(1)}
        spans = [each.span() for each in _PIECES.finditer(text, *key.span(1)) if each[1]]
        # Between quotes, a short word is code that puts a key together.
        shortest = SHORTEST_KEY if re.search("[\"'`]", key[1]) else 1
        if any(end - start >= shortest for start, end in spans):
            yield spans
    for mark in (each for each in _CUT_KEY.finditer(text) if each.start() not in whole):
        near = max(0, mark.start() - 2 * _LONGEST_GAP), mark.end() + 2 * _LONGEST_GAP
        if not _LONG_LINE.search(text, *near):
            continue
        start = max(0, mark.start() - _LONGEST_KEY) if mark[1] else mark.end()
        lines = _LONG_LINE.finditer(text, start, mark.start() if mark[1] else start + _LONGEST_KEY)
        spans, last = [], mark.span()
        for span in sorted((each.span() for each in lines), reverse=bool(mark[1])):
            if max(span[0] - last[1], last[0] - span[1]) > _LONGEST_GAP:
                break
            spans.append(last := span)
        if spans:
            yield sorted(spans)
