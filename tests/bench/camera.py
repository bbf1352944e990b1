"""Usage: python3 tests/bench/camera.py [DEVICE]

Runs examples/camera.cpp through a loopback relay that makes the round trip 50 ms, with several
reads in flight and with one. docs/performance.md has the figures.
"""

import asyncio
import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from programs import PREFIX, Daemon

ROUND_TRIP = 0.05
FRAMES = 300
ROUNDS = 3


async def forward_late(reader, writer):
    """Delays every byte by half the round trip, and does not limit the bandwidth."""
    on_the_way = asyncio.Queue()

    async def deliver():
        while (item := await on_the_way.get()) is not None:
            due, data = item
            await asyncio.sleep(due - time.monotonic())
            writer.write(data)
        writer.close()

    delivery = asyncio.create_task(deliver())
    with contextlib.suppress(ConnectionError):
        while data := await reader.read(1 << 20):
            on_the_way.put_nowait((time.monotonic() + ROUND_TRIP / 2, data))
    on_the_way.put_nowait(None)
    await delivery


async def frame_rate(address, in_flight, device):
    camera = await asyncio.create_subprocess_exec(
        PREFIX / "bin/example_camera",
        *(str(FRAMES), str(in_flight), device),
        env=os.environ | {"GPUD_SERVER": address},
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    _, report = await camera.communicate()
    if camera.returncode != 0:
        sys.exit(report.decode())
    return float(report.split()[0])


async def compare(daemon_address, device):
    async def relay(from_client, to_client):
        from_daemon, to_daemon = await asyncio.open_connection(*daemon_address.rsplit(":", 1))
        await asyncio.gather(
            forward_late(from_client, to_daemon), forward_late(from_daemon, to_client)
        )

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        for in_flight in (4, 1):
            rates = [await frame_rate(address, in_flight, device) for _ in range(ROUNDS)]
            print(
                f"{device}, {in_flight} in flight: {statistics.median(rates):.1f} frames a second"
                f" ({min(rates):.1f} to {max(rates):.1f})"
            )
        await asyncio.sleep(2 * ROUND_TRIP)  # for the last connection's end to pass through


def main(device="cpu:0"):
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder), f"--backends={device.split(':')[0]}")
        try:
            asyncio.run(compare(daemon.address, device))
        finally:
            daemon.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
