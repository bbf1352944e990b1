"""Layers of real vision, speech and language models, drawn by a seed.

A layer is a function of a namespace and its inputs. The namespace is gpud, or a view of PyTorch
that spells these functions as gpud does.
"""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Indices:
    shape: tuple
    below: int


@dataclass(frozen=True)
class Layer:
    kind: str
    name: str
    function: object
    inputs: tuple  # shapes, or Indices
    dtype: str = "float32"


# Channels, outputs, window, stride and side. They are from ResNet-50, VGG-16, YOLOv8, MobileNetV2
# and Stable Diffusion's U-Net.
CONVOLUTIONS = [
    *((3, 64, 7, 2, 224), (64, 64, 3, 1, 56), (128, 128, 3, 2, 56), (128, 128, 3, 1, 28)),
    *((256, 256, 3, 1, 14), (512, 512, 3, 1, 7), (64, 256, 1, 1, 56), (512, 128, 1, 1, 28)),
    *((256, 512, 1, 2, 56), (256, 1024, 1, 1, 14), (2048, 512, 1, 1, 7), (64, 128, 3, 1, 112)),
    *((512, 512, 3, 1, 28), (3, 16, 3, 2, 640), (32, 64, 3, 2, 160), (64, 64, 3, 1, 80)),
    *((24, 144, 1, 1, 56), (576, 96, 1, 1, 14), (320, 320, 3, 1, 64), (640, 640, 3, 1, 32)),
]
# Channels, window, stride and side, from MobileNetV2, EfficientNet and ConvNeXt.
DEPTHWISE = [
    *((32, 3, 1, 112), (96, 3, 2, 112), (144, 3, 1, 56), (384, 3, 1, 14), (960, 3, 1, 7)),
    *((240, 5, 1, 28), (672, 5, 2, 14), (96, 7, 1, 56), (384, 7, 1, 14)),
]
# Channels, outputs, window, stride, groups and length, from Whisper, wav2vec 2.0, Conformer
# and HiFi-GAN.
SOUND_CONVOLUTIONS = [
    *((80, 512, 3, 1, 1, 3000), (512, 512, 3, 2, 1, 3000), (1, 512, 10, 5, 1, 80000)),
    *((512, 512, 31, 1, 512, 750), (128, 128, 7, 1, 1, 12800), (32, 32, 11, 1, 1, 51200)),
]
# Inputs and outputs, from BERT, ViT, GPT-2, Whisper, Llama 3 and ResNet-50.
LINEARS = [
    *((768, 768), (768, 3072), (3072, 768), (384, 1536), (1024, 4096), (768, 50257)),
    *((4096, 4096), (4096, 14336), (2048, 1000)),
]
VOCABULARIES = [1000, 30522, 50257, 128256]


def convolution(pick):
    channels, outputs, window, stride, side = pick(CONVOLUTIONS)
    x, weight = (pick([1, 8, 32]), channels, side, side), (outputs, channels, window, window)
    return (
        f"stride {stride}",
        lambda f, x, w, b: f.relu(f.conv2d(x, w, b, stride, window // 2)),
        (x, weight, (outputs,)),
    )


def depthwise_convolution(pick):
    channels, window, stride, side = pick(DEPTHWISE)
    return (
        f"stride {stride}",
        lambda f, x, w, b: f.relu6(f.conv2d(x, w, b, stride, window // 2, 1, channels)),
        ((pick([1, 8, 32]), channels, side, side), (channels, 1, window, window), (channels,)),
    )


def sound_convolution(pick):
    channels, outputs, window, stride, groups, length = pick(SOUND_CONVOLUTIONS)
    return (
        f"stride {stride}",
        lambda f, x, w, b: f.gelu(f.conv1d(x, w, b, stride, window // 2, 1, groups)),
        ((pick([1, 4]), channels, length), (outputs, channels // groups, window), (outputs,)),
    )


def transposed_convolution(pick):
    name, x, weight, stride = pick(
        [
            ("conv_transpose1d", (512, 400), (512, 256, 16), 8),
            ("conv_transpose1d", (128, 25600), (128, 64, 4), 2),
            ("conv_transpose2d", (512, 32, 32), (512, 256, 2, 2), 2),
            ("conv_transpose2d", (256, 16, 16), (256, 128, 4, 4), 2),
        ]
    )
    padding = (weight[-1] - stride) // 2
    return (
        "",
        lambda f, x, w: getattr(f, name)(x, w, None, stride, padding),
        ((pick([1, 8]), *x), weight),
    )


def linear(pick):
    inputs, outputs = pick(LINEARS)
    rows = pick([1, 4, 16, 77, 197, 1500, 8192 if outputs < 5000 else 512])
    return "", lambda f, x, w, b: f.linear(x, w, b), ((rows, inputs), (outputs, inputs), (outputs,))


def long_product(pick):
    side, depth = pick([8, 32, 64, 128]), pick([50176, 100000, 2**18])
    return "", lambda _, a, b: a @ b.mT, ((side, depth), (side, depth))


def attention(pick):
    heads, length, width = pick(
        [(12, 128, 64), (12, 197, 64), (12, 512, 64), (8, 1500, 64), (32, 1024, 128)]
    )
    shape = (pick([1, 8]), heads, length, width)
    mask = pick([(), ((shape[0], 1, 1, length),)])
    return "", lambda f, *all: f.scaled_dot_product_attention(*all), (shape, shape, shape, *mask)


def norm(pick):
    width, rows = pick([384, 768, 1024, 4096]), pick([1, 197, 1500, 8192])
    image = (pick([1, 8]), *pick([(64, 112, 112), (256, 56, 56), (320, 64, 64), (1024, 14, 14)]))
    vector = (image[1],)
    return pick(
        [
            (
                "layer",
                lambda f, x, w, b: f.layer_norm(x, (width,), w, b),
                ((rows, width), (width,), (width,)),
            ),
            (
                "group",
                lambda f, x, w, b: f.silu(f.group_norm(x, 32, w, b)),
                (image, vector, vector),
            ),
            (
                "batch",
                lambda f, x, m, w: f.relu(f.batch_norm(x, m, abs(m) + 1, w, m)),
                (image, vector, vector),
            ),
        ]
    )


def long_rows(pick):
    x = (pick([1, 8, 64]), pick(VOCABULARIES))
    name = pick(["softmax", "log_softmax", "argmax", "cumulative_sum", "sum"])
    return name, lambda f, x: getattr(f, name)(x, axis=-1), (x,)


def ranking(pick):
    x, k = (pick([1, 8, 64]), pick([*VOCABULARIES, 8400])), pick([5, 40, 100])
    return pick(
        [
            (f"top {k}", lambda f, x: f.topk(x, k)[0], (x,)),
            ("sort", lambda f, x: f.sort(x), (x,)),
        ]
    )


def pool(pick):
    x = (pick([1, 8, 32]), *pick([(64, 112, 112), (256, 20, 20), (512, 28, 28), (2048, 7, 7)]))
    return pick(
        [
            ("max 3, stride 2", lambda f, x: f.max_pool2d(x, 3, 2, 1), (x,)),
            ("max 5", lambda f, x: f.max_pool2d(x, 5, 1, 2), (x,)),
            ("average 2", lambda f, x: f.avg_pool2d(x, 2), (x,)),
            ("global", lambda f, x: f.adaptive_avg_pool2d(x, 1), (x,)),
        ]
    )


def resizing(pick):
    x, size = pick(
        [
            ((3, 1080, 1920), (224, 224)),
            ((3, 480, 640), (640, 640)),
            ((256, 40, 40), (80, 80)),
            ((21, 65, 65), (513, 513)),
        ]
    )
    options = pick(
        [
            {"mode": "nearest"},
            {"mode": "bilinear"},
            {"mode": "bicubic"},
            {"mode": "bilinear", "antialias": True},
        ]
    )
    name = f"{' '.join(map(str, options.values()))} to {size}"
    return name, lambda f, x: f.interpolate(x, size, **options), ((pick([1, 8]), *x),)


def gather(pick):
    table = (pick(VOCABULARIES[:3]), pick([64, 384, 768]))
    indices = Indices((pick([128, 4096, 32768]),), table[0])
    return pick(
        [
            *2 * [("rows", lambda _, x, i: x[i], (table, indices))],
            (
                "index_add",
                lambda f, x, i, y: f.index_add(x, 0, i, y),
                (table, indices, (*indices.shape, table[1])),
            ),
        ]
    )


SHARES = {
    convolution: 40,
    depthwise_convolution: 16,
    sound_convolution: 12,
    transposed_convolution: 6,
    linear: 36,
    long_product: 6,
    attention: 12,
    norm: 16,
    long_rows: 16,
    ranking: 10,
    pool: 10,
    resizing: 10,
    gather: 10,
}


def draw(seed):
    pick = random.Random(seed).choice
    for kind, count in SHARES.items():
        layers = {}
        while len(layers) < count:
            detail, function, inputs = kind(pick)
            dtype = pick(["float32", "float16"])
            shapes = ("×".join(map(str, getattr(one, "shape", one))) for one in inputs[:2])
            name = ", ".join(filter(None, (detail, *shapes, dtype)))
            layers[name] = Layer(kind.__name__.replace("_", " "), name, function, inputs, dtype)
        yield from layers.values()
