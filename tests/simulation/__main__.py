"""Usage: python -m tests.simulation COUNT [FIRST_SEED]. One seed alone shows its traceback."""

import os
import sys
import tempfile
import time
from collections import Counter
from multiprocessing import Pool

from tests.simulation.outages import play_outages
from tests.simulation.spending import play_night
from tests.simulation.story import play
from tests.support.samples import ROOT


def night(seed):
    play_one = {0: play_night, 5: play_outages, 10: play_night}.get(seed % 20)
    return play_one(seed) if play_one else Counter()


def attempt(seed):
    try:
        return play(seed)[1] + night(seed)
    except Exception as fault:  # noqa: BLE001 - one seed's failure must not hide the others
        print(f"Seed {seed}: {fault!r}. Replay: python -m tests.simulation 1 {seed}", flush=True)
        return None


def main(count, first=0):
    if count == 1:
        night(first)
        print(play(first)[0])
        return 0
    began = time.monotonic()
    with Pool() as pool:
        results = pool.map(attempt, range(first, first + count), chunksize=10)
    seen = sum(filter(None, results), Counter())
    print(", ".join(f"{what} {times:,}" for what, times in seen.most_common() if what))
    failed = results.count(None)
    print(f"{count - failed:,} of {count:,} seeds held, in {time.monotonic() - began:.0f} s.")
    return 1 if failed else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        path = f"{ROOT}/tests/support/bin:{os.environ['PATH']}"
        os.environ.clear()
        os.environ.update(HOME=home, PATH=path, GIT_CONFIG_NOSYSTEM="1")
        code = main(*map(int, sys.argv[1:]))
    sys.exit(code)
