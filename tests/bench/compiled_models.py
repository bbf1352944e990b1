"""Models under torch.compile beside eager PyTorch on the same card, with random weights in f16.

A row's ratio is for inputs and results that stay on the card, on both sides. The time of a whole
call, with its transfers and its Python, is given beside it.
"""

import copy
from functools import partial

from measuring import Contender, Row, race, target_for

TOLERANCE = 5e-2  # of the result's norm


def resnet(batch, side=224):
    import torch
    import torchvision

    model = torchvision.models.resnet50()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            # With the first statistics, activations would outgrow f16. Small branches keep its
            # rounding from growing with the depth.
            module.momentum = 1
            module.weight.fill_(0.25)
    model(torch.randn(4, 3, side, side))
    return model, torch.randn(batch, 3, side, side).half()


def bert(batch, length):
    import torch
    from transformers import BertConfig, BertModel

    config = BertConfig(return_dict=False)
    return BertModel(config), torch.randint(config.vocab_size, (batch, length))


# The targets are for CUDA, OpenCL and Vulkan.
WORKS = {
    "ResNet-50, f16, batch 1": (partial(resnet, 1), (2.0, 1.5, 1.5)),
    "BERT-base, f16, 1×128": (partial(bert, 1, 128), (2.0, 1.5, 1.5)),
    "ResNet-50, f16, batch 32": (partial(resnet, 32), (1.0, 0.8, 0.6)),
    "BERT-base, f16, 32×256": (partial(bert, 32, 256), (0.9, 0.6, 0.35)),
}


def first_of(results):
    return (results[0] if isinstance(results, tuple) else results).float().cpu()


def seconds_of(model, x, options, card="cuda"):
    """Of the daemon's program, of a whole call, and of eager PyTorch."""
    import torch

    from gpud.torch import backend
    from gpud.torch._connection import Options, connection_for

    torch.compiler.reset()
    torch.backends.cudnn.benchmark = True
    fast = torch.compile(model, backend=backend, fullgraph=True, options=options)
    eager, resident = copy.deepcopy(model).to(card), x.to(card)
    actual, expected = first_of(fast(x)), first_of(eager(resident))
    error = (actual - expected).norm() / expected.norm()
    assert error < TOLERANCE, f"{type(model).__name__} is off by {error}"

    # A call always transfers, so the program is taken from inside the backend.
    connection = connection_for(Options(**options))
    holdings = connection.call(lambda held: held, 0)
    (recordings,) = holdings.recordings.values()
    (recording,) = recordings._by_key.values()
    try:
        return race(
            Contender(partial(recording._program.replay, []), holdings.device.sync),
            Contender(partial(fast, x)),
            Contender(partial(eager, resident), torch.get_device_module(card).synchronize),
        )
    finally:
        connection._holdings = None  # the next model starts alone, and later parts get the memory


def measure(device):
    import torch

    options = {"server": device.address, "device": device.info.id}
    for work, (build, targets) in WORKS.items():
        with torch.no_grad():
            model, x = build()
            ours, whole, theirs = seconds_of(model.eval().half(), x, options)
        measured = f"{ours * 1e3:.2f} ms; a call, {whole * 1e3:.2f} ms"
        baseline, target = f"PyTorch, {theirs * 1e3:.2f} ms", target_for(device.info.id, *targets)
        yield Row(work, device.info.id, measured, baseline, theirs / ours, target)
