"""Runs an ONNX model of float inputs on $GPUD_DEVICE of $GPUD_SERVER, with zeros for its inputs."""

import sys

import numpy as np

import gpud


def main() -> None:
    session = gpud.onnx.session(sys.argv[1])
    feeds = {
        one.name: np.zeros([n if isinstance(n, int) else 1 for n in one.shape], np.float32)
        for one in session.get_inputs()
    }
    for one, result in zip(session.get_outputs(), session.run(None, feeds), strict=True):
        print(one.name, result.shape)


if __name__ == "__main__":
    main()
