"""Reads each changed file as a reviewer should see it, or says why it is not sent."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

from agentroom.engine.branches.file_roles import is_source_file
from agentroom.engine.branches.submodules import LINK_MODE
from agentroom.engine.changes import recording
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.processes.diffs import MOST_READ, PLAIN_DIFF, read_blobs, read_diff
from agentroom.engine.processes.git import Git
from agentroom.engine.values.changes import FileDiff, diff_lines
from agentroom.engine.values.reviews import ChangedFile
from agentroom.engine.values.text import counted

CONTEXT_LINES = 10
_SECRETS = "named as a file of secrets"
_ASSET = re.compile(
    r"(?i)\.(png|jpe?g|gif|webp|avif|heic|bmp|ico|icns|tiff?|psd|pdf|woff2?|[ot]tf|eot|mp[34]|wav"
    r"|ogg|flac|mov|webm|zip|t?gz|xz|bz2|zst|7z|tar|jar|whl|docx|xlsx|pptx|bin|so|dll|dylib|exe"
    r"|wasm|pyc|db|sqlite3?|parquet|np[yz]|pt|onnx|safetensors|gguf)$"
)
_LOCK_FILE = re.compile(
    r"(^|/)([^/]*\.lockb?|(package|pnpm|conda)-lock\.(json|ya?ml)|packages\.lock\.json"
    r"|\.terraform\.lock\.hcl|npm-shrinkwrap\.json|go\.(work\.)?sum|pylock(\.[^/]+)?\.toml"
    r"|gradle\.lockfile|Package\.resolved)$"
)
_GENERATED_NAME = re.compile(
    r"(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h))$"
)
# A comment that says this of its own file, and not of others.
_GENERATED_MARK = re.compile(
    r"""(?imx) ^ [ \t]* (?:\#|//|/\*|\*|--|;|<!--|%|"{3}|'{3}) \W* (?:
      @generated \s* (?:$|by\b|signedsource|[^\w\s])
    | (?:(?:warning|note)\W+)? (?P<said>do\ not\ (?:edit|modify)\W+)?
      (?:(?:this\ )?(?:code|file|module)\ (?:is\ |was\ |has\ been\ )?|this\ is\ an?\ )?
      (?:auto(?:matically)?\W?|machine\W)? generated (?:\ (?:code|file))?
      \s* (?:$|[^\w\s]|(?:by|from|with|using|via|on|automatically|do\ not)\b)
      (?(said) | (?s:.*?) \b (?:do\ not|don't) \ (?:\w+\ )? (?:edit|modify) \b
        [ \t]* (?:$|[^\w\s]|(?:it|this\ file|by\ hand|manually|directly)\b))
    )"""
)
# What the room's copies have in place of a file that is too large.
_STAND_IN = re.compile(rb"\0[0-9a-f]{40}")


def changed_files(git: Git, config: Config, old: str, new: str) -> list[ChangedFile]:
    """Returns the files that differ between two trees or commits."""
    diffs = read_diff(git, old, new, "--", context=CONTEXT_LINES, most_bytes=MOST_READ)
    fields, files = iter(git.names(*PLAIN_DIFF, "--raw", "-z", "--no-abbrev", old, new, "--")), []
    for facts, diff in zip(fields, recording.redacted(config, diffs), strict=True):
        _, mode, *ids, status = facts.split()
        before, after = (each if each.strip("0") else "" for each in ids)
        files.append(ChangedFile(diff, None, None, (before, after), mode == LINK_MODE))
        for _ in range(2 if status[0] in "RC" else 1):
            next(fields)
    data = read_blobs(git, (blob for file in files if not _is_asset(file) for blob in file.blobs))
    data = {blob: each for blob, each in data.items() if not _STAND_IN.fullmatch(each)}
    secrets = secrets_in(os.environ, config)
    return [_shown(git, secrets, file, *map(data.get, file.blobs)) for file in files]


def without_generated(files: Sequence[ChangedFile], marked: Collection[str]) -> list[ChangedFile]:
    """Leaves out lock files and generated files. A change cannot make a file one of them."""

    def reason(file: ChangedFile) -> str:
        paths = (file.diff.old_path, file.diff.path)
        texts = [file.before, file.before if file.after is None else file.after]
        heads = ("\n".join((text or "")[:600].split("\n")[:5]) for text in texts)
        if all(map(_LOCK_FILE.search, paths)) and not (file.after or "").startswith("#!"):
            return "a lock file"
        is_named = all(path in marked or _GENERATED_NAME.search(path) for path in paths)
        return "generated" if is_named or all(map(_GENERATED_MARK.search, heads)) else ""

    return [file._replace(left_out=file.left_out or reason(file)) for file in files]


def text_of(secrets: Collection[str], data: bytes) -> str:
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    text = data.decode(encoding, errors="replace")
    # With such a mark in front, a script is still run as the bytes that it is.
    text = text if encoding == "utf-8" or b"\0" in data[2:8] else data.decode(errors="replace")
    return without(secrets, text.replace("\r\n", "\n"))


def _is_asset(file: ChangedFile) -> bool:
    return file.diff.is_binary and all(map(_ASSET.search, (file.diff.path, file.diff.old_path)))


def _shown(
    git: Git, secrets: Collection[str], file: ChangedFile, old: bytes | None, new: bytes | None
) -> ChangedFile:
    """Gives the file its texts, and a patch of what matters in them. None is one too large."""
    diff = file.diff
    if diff.is_of_secrets:
        return file._replace(diff=diff._replace(patch=None), left_out=_SECRETS)
    if _is_asset(file):
        return file._replace(left_out="binary")
    before, after = (None if data is None else text_of(secrets, data) for data in (old, new))
    if after is None and file.blobs[1] and not file.is_submodule:
        return file._replace(diff=diff._replace(patch=None))
    if diff.is_binary and not is_source_file(diff.path) and not _is_text(after or before or ""):
        return file._replace(left_out="binary")
    file = file._replace(before=before, after=after)
    remark = _line_ends(diff.patch or "")
    if diff.path.endswith(".ipynb") and file.blobs[0] != file.blobs[1]:
        before, after = _without_outputs(before), _without_outputs(after)
        remark = "Its outputs are summarised, so the line numbers differ from the file's."
    # In a hunk that lacks its first and last lines, a private key cannot be told.
    has_key = "PRIVATE KEY-----" in f"{before}{after}"
    if remark or has_key or diff.is_binary or diff.patch is None:
        file = file._replace(diff=_patched(git, diff, before, after, remark))
    return file


def _is_text(text: str) -> bool:
    sample = "".join(text[:8000].split())
    plain = sum(each.isprintable() and each != "\ufffd" for each in sample)
    others = len(sample) - plain - sample.count("\0")
    is_mostly_plain = plain > 0.4 * len(sample) and others < 0.1 * len(sample)
    return text.startswith("#!") or "\0" not in text or is_mostly_plain


def _line_ends(patch: str) -> str:
    """Says how the change alters the ends of lines, if it does."""
    lines = list(diff_lines(patch)) if "\r" in patch else []
    removed, added = ({line.text for line in lines if line.sign == sign} for sign in "-+")
    changes = {"LF to CRLF": (removed, added), "CRLF to LF": (added, removed)}
    found = [name for name, (bare, ended) in changes.items() if {f"{t}\r" for t in bare} & ended]
    return (
        f"Line ends changed from {' and from '.join(found)}, which is not shown." if found else ""
    )


def _without_outputs(text: str | None) -> str | None:
    """Returns a notebook with a few words in place of each cell's outputs."""

    def sum_up(fields: dict[str, Any]) -> dict[str, Any]:
        for key in ("outputs", "attachments") if "cell_type" in fields else ():
            if isinstance(each := fields.get(key), list | dict) and each:
                whole = json.dumps(each).encode()
                size, digest = counted(len(whole), "byte"), sha256(whole).hexdigest()[:8]
                fields[key] = f"{len(each)} left out: {size}, with the digest {digest}"
        return fields

    with suppress(ValueError, RecursionError):
        notebook = json.loads(text or "", object_hook=sum_up)
        return json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="replace").decode()
    return text


def _patched(
    git: Git, diff: FileDiff, before: str | None, after: str | None, remark: str
) -> FileDiff:
    """Gives the diff the patch between those texts."""
    blobs = [git("hash-object", "-w", "--stdin", stdin=text or "") for text in (before, after)]
    _, mark, hunks = git(*PLAIN_DIFF, "--text", f"--unified={CONTEXT_LINES}", *blobs).partition(
        "\n@@"
    )
    patch = "\n".join([*_heading(diff.patch or ""), *filter(None, [remark])]) + mark + hunks
    if diff.is_binary:
        diff = diff._replace(added=hunks.count("\n+"), removed=hunks.count("\n-"), is_binary=False)
    return diff._replace(patch=f"{patch}\n")


def _heading(patch: str) -> Iterator[str]:
    lines = patch.partition("\n@@")[0].splitlines()
    return (line for line in lines if not line.startswith("Binary files "))
