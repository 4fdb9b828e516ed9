"""Saves corrections without end, as a page would, and prints each once it is acknowledged."""

import itertools
import sys

from urolens.workspace import current

if __name__ == "__main__":
    item_id, first = sys.argv[1], int(sys.argv[2])
    for number in itertools.count(first):
        with current().correcting(item_id) as review:
            review.hot_spot_um = (number, number)
        print(number, flush=True)
