"""Writes the fuzzer's first inputs. Any bytes describe a call, so random ones are a fair sample."""

import random
import sys
from pathlib import Path

folder, generator = Path(sys.argv[1]), random.Random(int(sys.argv[2]))
folder.mkdir(parents=True)
for number in range(400):
    # The fuzzer sorts its corpus by size, and leaves ties in the file system's order.
    (folder / str(number)).write_bytes(generator.randbytes(100 + number))
