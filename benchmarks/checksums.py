"""The share of a sweep's time that goes to checksums.

python -m benchmarks.checksums KEY=VALUE ...

The sweep runs in a new store, with every call of CRC32 timed in each of its processes. To cover the checksums of JSON
and any further reading, the time of one `verify` of the whole store is added. Their sum is set against the sweep's wall
time, although its processes share that work, so the figure is an upper bound.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.fixed_cost import seconds_of_a_sweep
from orchestrator.run.verifying import Inspection
from orchestrator.store.layout import Store

_TIMING = """
import os, time, zlib
log, plain = os.open({log!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT), zlib.crc32
def timed(*arguments):
    began, value = time.perf_counter(), plain(*arguments)
    os.write(log, f"{{time.perf_counter() - began}} {{os.getpid()}}\\n".encode())
    return value
zlib.crc32 = timed
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        log = Path(name, "log")
        store = Store(Path(name, "runs"))
        Path(name, "sitecustomize.py").write_text(_TIMING.format(log=str(log)))
        sweep = seconds_of_a_sweep([*sys.argv[1:], f"out={store.root}"], ".", Path(name))
        seconds, processes = zip(*map(str.split, log.read_text().splitlines()), strict=True)
        began = time.perf_counter()
        Inspection(store).run()
        crc = sum(map(float, seconds))
        verify = time.perf_counter() - began
    print(f"The sweep: {sweep:.1f} s. CRC32, in {len(set(processes))} processes: {crc:.2f} s. Verify: {verify:.2f} s.")
    print(f"Checksums take at most {(crc + verify) / sweep:.1%} of the sweep.")


if __name__ == "__main__":
    main()
