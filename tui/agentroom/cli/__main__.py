"""Where the program starts."""

import gc


def start() -> int:
    # Imports make no garbage, and the exit frees everything. Searching for some at either end
    # would be a tenth of a quick command's time.
    gc.disable()
    from agentroom.cli.main import main

    gc.freeze()
    gc.enable()
    code = main()
    gc.freeze()
    return code


if __name__ == "__main__":
    raise SystemExit(start())
