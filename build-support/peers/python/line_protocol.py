"""A request is a line of Python. Its reply is a line with the output as a JSON string."""

import json
import sys
from collections.abc import Callable


def serve(run: Callable[[str], str]) -> None:
    for line in sys.stdin:
        print(json.dumps(run(line.rstrip("\n"))), flush=True)
