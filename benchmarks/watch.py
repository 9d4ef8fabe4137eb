"""What watching a trial's programs costs for each one that starts.

python benchmarks/watch.py [PROGRAMS]
"""

import asyncio
import os
import statistics
import sys
import time
from pathlib import Path

from skillvigil.common.domain import Notice
from skillvigil.sandbox.program_monitor import ProgramMonitor
from skillvigil.sandbox.supervisor_client import SUPERVISOR_DIR, SupervisorClient


async def seconds_for(programs: int, watched: bool) -> float:
    noted: list[Notice] = []
    processes = await SupervisorClient.start(
        [], SUPERVISOR_DIR, ProgramMonitor(["clawhub install"], noted.append) if watched else None
    )
    script = f"for ((n = 0; n < {programs}; n++)); do /bin/true $n; done"
    began = time.monotonic()
    await processes.run(["bash", "-c", script], Path("/"), {"PATH": os.defpath}, print)
    took = time.monotonic() - began
    await processes.close()
    assert len(noted) == programs * watched
    return took


if __name__ == "__main__":
    programs = int(sys.argv[1]) if sys.argv[1:] else 1000
    for watched in (False, True):
        median = statistics.median(asyncio.run(seconds_for(programs, watched)) for _ in range(3))
        print(f"{'watched' if watched else 'unwatched'}: {median / programs * 1000:.2f} ms a program")
