"""Runs a PyTorch model on $GPUD_DEVICE of $GPUD_SERVER, and compares it with this machine's CPU."""

import torch

import gpud.torch


def main() -> None:
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 32, 3, stride=2),
        torch.nn.BatchNorm2d(32),
        torch.nn.ReLU(),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(32, 10),
    ).eval()
    fast = torch.compile(model, backend="gpud")
    images = torch.rand(4, 3, 224, 224)

    with torch.no_grad():
        fast(images)  # compiles, and sends the weights
        device = gpud.torch.device()
        before = device.counter("round_trips")
        scores = fast(images)
        trips = device.counter("round_trips") - before
        error = (scores - model(images)).abs().max()
    print(f"{device.info.name}: {trips} round trip, and within {error:.0e} of PyTorch's result")


if __name__ == "__main__":
    main()
