"""Calls one function for a rule, and prints its answer as JSON.

It runs as a script, perhaps under the user's own Python, so it needs only the standard library.
"""

import json
import os
import sys
import traceback
from importlib import import_module
from types import MappingProxyType


def main() -> None:
    request = json.load(sys.stdin)
    # What the function prints must not mix with its answer.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    here = os.path.realpath(os.path.dirname(__file__))
    sys.path[:] = [*request["folders"], *(p for p in sys.path if os.path.realpath(p) != here)]
    module, _, name = request["function"].partition(":")
    try:
        result = getattr(import_module(module), name)(MappingProxyType(request["argument"]))
        if not (isinstance(result, (tuple, list)) and len(result) == 2):
            raise TypeError(f'it must return a pair such as (True, "why"), not {result!r:.60}')
        json.dump([bool(result[0]), str(result[1])], answer)
        answer.flush()
    except Exception as error:  # noqa: BLE001 - the rule is recorded as failed, with this line
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(tuple(request["folders"]))]
        own = [frame for frame in own if frame.filename != __file__]
        place = f"{os.path.basename(own[-1].filename)}:{own[-1].lineno}: " if own else ""
        print(f"\n{place}{type(error).__name__}: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(1)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    # A thread that the function left running must not hold back its answer.
    os._exit(0)
