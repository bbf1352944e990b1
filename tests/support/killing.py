"""Ends daemons without warning."""

import contextlib
import os
import signal
import threading
from pathlib import Path


def kill(daemon):
    daemon.process.kill()
    daemon.process.wait()


@contextlib.contextmanager
def dying_in_a_request(daemon):
    """Its workers stand still, so a request that is made at once is in flight when it dies."""
    tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    workers = [int(pid) for task in tasks for pid in (task / "children").read_text().split()]
    for worker in workers:
        os.kill(worker, signal.SIGSTOP)
    (killer := threading.Timer(0.3, kill, [daemon])).start()
    try:
        yield
    finally:
        killer.join()
        for worker in workers:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
