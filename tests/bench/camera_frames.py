"""A detector's frames through ONNX Runtime, over a wired link that is simulated on loopback."""

import itertools

from measuring import Contender, Row, race

LINK = 1e9, 4e-3  # bits a second, and the seconds of a round trip
SIDE = 640


def measure(device):
    import small_models
    from sessions import relay_to, whole_session

    model = small_models.detector(SIDE, 16, 80)
    frames = itertools.cycle([small_models.frame(SIDE, seed) for seed in range(8)])
    with relay_to(device) as relay:
        session = whole_session(model, relay.get("address"), device.info.id)
        for _ in range(8):
            _, kept = session.run(None, next(frames))
            assert len(kept) > 0
        relay.slow_down(*LINK)
        (seconds,) = race(Contender(lambda: session.run(None, next(frames))))
    work = "YOLO-shaped detector, 640×640 u8"
    yield Row(work, device.info.id, f"{seconds * 1e3:.1f} ms", "", 1 / seconds, 30, " frames/s")
