"""Finds the JSON that a model was asked for, in a fence or amid prose, and forgives its slips."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

JsonObject = dict[str, Any]

TEXT = {"type": "string"}

_GAP = r"(?:\s|//[^\n]{0,300}+|/\*[^*]{0,300}+\*/){0,300}+"
_OPENING = re.compile(rf"""\{{{_GAP}(?:["']|(\w++)\s*+:)""")
_TOKEN = re.compile(r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|\.\.\.|[{}\[\]:,"'…]""", re.S)
_KEY = r"""(?:"[^"\n]{1,80}+"|'[^'\n]{1,80}+'|[a-z_]\w{0,80}+)\s*+:"""
# Models leave quotes unescaped, so a quote ends a string only before what may follow one there.
_AFTER = {
    "key": r"\s*+:",
    "value": rf"{_GAP}(?:,?{_GAP}(?:\}}(?!`[^`]|[\"')])|\.\.\.|…|\Z)|[,\s]?{_GAP}{_KEY})",
    "item": rf"{_GAP}(?:[,\]}}]|\Z)|\s++[\"']",
}
_STRINGS = {
    (quote, role): re.compile(rf"(?:[^\\{quote}]++|\\.|{quote}(?!{after}))*+", re.S)
    for quote in "\"'"
    for role, after in _AFTER.items()
}
_ESCAPES = re.compile(r"""\\u[0-9a-fA-F]{4}|\\["'\\/bfnrt]|["\\]""")
_MENDED_ESCAPES = {"\\'": "'", '"': '\\"', "\\": "\\\\"}
# These bound the time: the characters read in broken objects, and those given to the library.
_MOST_READ = 500_000
_MOST_FALSE_STARTS = 100
_LONGEST_OUTLINE = 20_000
# Each is compared with all that the model was given, so their number keeps the time linear.
_MOST_COMPARED = 100
# Models put real line breaks in strings.
_DECODER = json.JSONDecoder(strict=False)


def _with_joined_lists(pairs: list[tuple[str, Any]]) -> JsonObject:
    found: JsonObject = {}
    for key, value in pairs:
        if isinstance(earlier := found.get(key), list) and earlier:
            earlier += value if isinstance(value, list) else filter(None, [value])
        else:
            found[key] = value
    return found


_JOINING_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_with_joined_lists)


def object_schema(**fields: object) -> JsonObject:
    """Returns an object's schema, within what the strict modes of OpenAI and Anthropic allow."""
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def list_schema(each: object) -> JsonObject:
    return {"type": "array", "items": each}


def objects_with(keys: Collection[str], text: str) -> list[JsonObject]:
    """Returns each object that has one of the keys, also from inside a wrapper."""
    return [found for found in _findings(keys, text) if isinstance(found, dict)]


def final_objects(keys: Collection[str], reply: str) -> tuple[list[JsonObject], str | None]:
    """Returns the objects after the last broken one, which was only a draft, and its fault."""
    objects: list[JsonObject] = []
    fault = None
    for found in _findings(keys, reply):
        if isinstance(found, dict):
            objects.append(found)
        else:
            objects, fault = [], found if objects or not fault else fault
    return objects, fault


def own_objects(
    keys: Collection[str], reply: str, given: Iterable[str]
) -> tuple[list[JsonObject], str | None]:
    """Works as `final_objects`, but skips an object that is quoted from the given texts."""
    found, fault = final_objects(keys, reply)
    is_bare = reply.strip().startswith("{") and len(found) == 1
    planted = [] if is_bare else [each for text in given for each in objects_with(keys, text)]
    latest = found[-_MOST_COMPARED:]
    return [each for each in latest if each not in planted and not _is_example(keys, each)], fault


def _is_example(keys: Collection[str], found: JsonObject) -> bool:
    """Says whether an entry of its lists has only an ellipsis for a value, as in our prompts."""
    entries = (entry for key in keys if isinstance(found.get(key), list) for entry in found[key])
    return any(isinstance(entry, dict) and "…" in entry.values() for entry in entries)


class Embedded(NamedTuple):
    value: JsonObject
    start: int
    end: int


def whole_objects(keys: Collection[str], text: str) -> list[Embedded | str]:
    """Returns each outermost object, or its fault. Lists under a repeated key are joined.

    A broken one is mended only if it has one of the keys.
    """
    return list(_scan(keys, text, _JOINING_DECODER))


def _findings(keys: Collection[str], text: str) -> Iterator[JsonObject | str]:
    for each in _scan(keys, text, _DECODER):
        yield from [each] if isinstance(each, str) else _having(keys, each.value)


def _scan(keys: Collection[str], text: str, decoder: json.JSONDecoder) -> Iterator[Embedded | str]:
    """Yields each object, or the fault of one that cannot be read."""
    place = false_starts = read = repaired = 0
    while opening := _OPENING.search(text, place):
        start, place = opening.start(), opening.start() + 1
        if opening[1] and opening[1] not in keys:
            continue
        try:
            found, place = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if (false_starts := false_starts + 1) > _MOST_FALSE_STARTS or read > _MOST_READ:
                yield "It holds too much that only looks like JSON."
                return
            outline, strings, end = _outline(text, start)
            read += (end or len(text)) - start
            if end is None:
                line = text.count("\n", 0, start) + 1
                yield f"The JSON object that starts on line {line} is never closed."
                continue
            is_sketch = "..." in outline or "…" in outline
            if is_sketch or not any(key in text[start:end] for key in keys):
                continue
            repaired += len(outline)
            found = _repair(outline, strings) if repaired <= _LONGEST_OUTLINE else {}
            if not _having(keys, found):
                yield f"Its JSON is not valid: {error}."
                continue
            place = end
        yield Embedded(found, start, place)


def _outline(text: str, start: int) -> tuple[str, list[str], int | None]:
    """Returns the object with a number for each string, the strings, and its end if it has one.

    The library would complete an object that is cut off, and trim or drop parts of its strings.
    """
    outline: list[str] = []
    strings: list[str] = []
    open_brackets: list[str] = []
    place, previous = start, ""
    while token := _TOKEN.search(text, place):
        sign = token[0]
        outline.append(text[place : token.start()])
        place = token.end()
        if sign in ('"', "'"):
            role = "item" if open_brackets[-1] == "[" else "value" if previous == ":" else "key"
            string = _STRINGS[sign, role].match(text, place)
            assert string
            if role == "key" and "{" in string[0]:
                break
            sign, place = f'"#{len(strings)}"', string.end() + 1
            strings.append(_ESCAPES.sub(lambda e: _MENDED_ESCAPES.get(e[0], e[0]), string[0]))
        elif sign in ("{", "["):
            open_brackets.append(sign)
        elif sign == "]" and open_brackets[-1] == "[":
            open_brackets.pop()
        elif sign == "}":
            while open_brackets.pop() != "{":
                outline.append("]")
        if not sign.startswith("/"):
            outline.append(previous := sign)
        if not open_brackets:
            return "".join(outline), strings, place
    return "", [], None


def _repair(outline: str, strings: list[str]) -> JsonObject:
    # Here, since the first screen has no time to load it.
    import json_repair

    with suppress(ValueError, RecursionError, IndexError):
        mended = str(json_repair.repair_json(outline))
        found = _DECODER.decode(re.sub('"#([0-9]+)"', lambda n: f'"{strings[int(n[1])]}"', mended))
        if isinstance(found, dict):
            return found
    return {}


def _having(keys: Collection[str], found: JsonObject) -> list[JsonObject]:
    candidates = (each for each in (found, *found.values()) if isinstance(each, dict))
    return [each for each in candidates if any(key in each for key in keys)][:1]
