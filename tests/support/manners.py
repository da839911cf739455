"""The untidy ways in which real models write. Each keeps the meaning of a tidy reply."""

import json
import re


def thinks_first(text, draft="@all Or should I ask the others?"):
    return f"<think>\n{draft}\n</think>\n\n{text}"


def thinks_in_thought_tags(text, draft="@all Or should I ask the others?"):
    return f"<thought>{draft}</thought>{text}"


def only_closes_its_thinking(text, draft="@all Or should I ask the others?"):
    return f"{draft}</think>\n{text}"


def thinks_midway(text, draft="@all Or should I ask the others?"):
    return f"<think>Hm.</think>\n<thinking>\n{draft}\n</thinking>\n{text}"


def trailing_commas(fields):
    return re.sub(r"(?<=[^\[{])\n(\s*[\]}])", r",\n\1", json.dumps(fields, indent=2))


def comments(fields):
    return (
        json.dumps(fields, indent=2)
        .replace("\n", " // it's {so}\n", 2)
        .replace(": [", ": /* all */ [")
    )


def single_quotes(fields):
    return repr(fields)


def raw_backslashes_and_quotes(fields):
    return json.dumps(fields).replace("\\\\", "\\").replace('\\"', '"')


def fenced_amid_prose(text):
    return f'Sure! Here it is:\n\n```json\n{text}\n```\n\nIt has the shape {{"asked": [...]}}.'


def cut_off(text):
    return text[: text.rindex("}")]


REASONING = [thinks_first, thinks_in_thought_tags, only_closes_its_thinking, thinks_midway]
JSON_SLIPS = [trailing_commas, comments, single_quotes, raw_backslashes_and_quotes]
