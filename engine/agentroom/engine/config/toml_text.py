"""Keys and values as TOML writes them, each on one line."""

import json
import re
from collections.abc import Mapping, Sequence


def key_text(path: Sequence[str]) -> str:
    return ".".join(
        key if re.fullmatch(r"[\w-]+", key, re.ASCII) else value_text(key) for key in path
    )


def value_text(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{key_text([key])} = {value_text(each)}" for key, each in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)
