"""The composed layers of vision and audio models, against their definitions in NumPy."""

import itertools
import math
from statistics import NormalDist

import numpy as np
import pytest

import gpud

RNG = np.random.default_rng(19)


def values(*shape):
    return RNG.standard_normal(shape, "f4")


def check(actual, expected, tolerance=2e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual.numpy(), expected, rtol=tolerance, atol=tolerance)


def taps_of(weight, stride, dilation, counts):
    """Each tap's index in the weight, and the pixels that it meets."""
    for tap in np.ndindex(weight.shape[2:]):
        sides = zip(tap, stride, dilation, counts, strict=True)
        yield (
            (..., *tap),
            (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, s, d, n in sides)),
        )


def spread_over_groups(weight, groups):
    dense = np.zeros((len(weight), groups * weight.shape[1], *weight.shape[2:]))
    for row, group in enumerate(np.arange(groups).repeat(len(weight) // groups)):
        dense[row, group * weight.shape[1] : (group + 1) * weight.shape[1]] = weight[row]
    return dense


def convolved(x, weight, stride, dilation, groups=1):
    reach = (np.array(weight.shape[2:]) - 1) * dilation + 1
    counts = (x.shape[2:] - reach) // stride + 1
    dense = spread_over_groups(weight, groups)
    return sum(
        np.einsum("nc...,oc->no...", x[pixels], dense[tap])
        for tap, pixels in taps_of(weight, stride, dilation, counts)
    )


def test_a_convolution_in_3d(device):
    x, weight, bias = values(2, 4, 5, 6, 7), values(6, 2, 2, 3, 2), values(6)
    stride, padding, dilation = (2, 1, 3), (1, 0, 2), (2, 1, 1)
    padded = np.pad(x, [(0, 0), (0, 0), *zip(padding, padding, strict=True)])
    expected = convolved(padded, weight, stride, dilation, 2) + bias[:, None, None, None]
    x, weight, bias = map(device.asarray, (x, weight, bias))
    check(gpud.conv3d(x, weight, bias, stride, padding, dilation, 2), expected)
    check(gpud.conv3d(x[1], weight, bias, stride, padding, dilation, 2), expected[1])
    assert gpud.conv3d(x, weight, padding="same", groups=2).shape == (2, 6, 5, 6, 7)


@pytest.mark.parametrize("sides", [1, 2, 3])
def test_transposed_convolutions(dev, sides):
    for trial in range(18):
        stride, dilation, size = RNG.integers(1, 4, (3, sides))
        stride = stride if trial % 3 else np.ones_like(stride)
        padding, extra = RNG.integers(0, 2, sides), RNG.integers(0, np.maximum(stride, dilation))
        groups = RNG.integers(1, 3)
        x, weight, bias = values(2, 4, *[3] * sides), values(4, 3, *size), values(3 * groups)
        whole = np.zeros((2, len(bias), *(2 * stride + (size - 1) * dilation + 1 + extra)))
        for tap, pixels in taps_of(weight, stride, dilation, x.shape[2:]):
            whole[pixels] += np.einsum(
                "nc...,co->no...", x, spread_over_groups(weight, groups)[tap]
            )
        expected = whole[(..., *(slice(p, -p or None) for p in padding))]
        function = getattr(gpud, f"conv_transpose{sides}d")
        actual = function(
            *map(dev.asarray, (x, weight, bias)), stride, padding, extra, groups, dilation
        )
        check(actual, expected + bias.reshape(-1, *[1] * sides))


def test_an_infinity_spoils_only_its_own_window(device):
    x = device.asarray(np.float32([[[1, np.inf, 2]]]))
    result = gpud.conv_transpose1d(x, device.ones((1, 1, 3)), stride=2)
    assert result.tolist() == [[[1, 1, np.inf, np.inf, np.inf, 2, 2]]]


@pytest.mark.parametrize(
    ("mode", "in_numpy"), [("reflect",) * 2, ("replicate", "edge"), ("circular", "wrap")]
)
def test_padding_modes(dev, mode, in_numpy):
    x, weight = values(1, 2, 4, 5), values(3, 2, 2, 4)
    widths = [(0, 0), (0, 0), (0, 3), (4, 1)]
    check(gpud.pad(dev.asarray(x), (4, 1, 0, 3), mode), np.pad(x, widths, in_numpy), 0)
    expected = convolved(
        np.pad(x, [(0, 0), (0, 0), (0, 1), (1, 2)], in_numpy), weight, (1, 1), (1, 1)
    )
    check(
        gpud.conv2d(dev.asarray(x), dev.asarray(weight), padding="same", padding_mode=mode),
        expected,
    )
    # Windows of 3 by 4 pixels, 2 and 3 apart.
    for padding, widths in (("same", [(0, 1), (1, 1)]), ((2, 1), [(2, 2), (1, 1)])):
        padded = np.pad(x, [(0, 0), (0, 0), *widths], in_numpy)
        actual = gpud.conv2d(
            dev.asarray(x), dev.asarray(weight), None, (2, 3), padding, (2, 1), padding_mode=mode
        )
        check(actual, convolved(padded, weight, (2, 3), (2, 1)))


def test_work_after_a_depthwise_convolution_reaches_each_element_once(dev):
    x, weight, bias = values(2, 21, 5, 6), values(21, 1, 3, 3), values(21)
    totals, columns = values(2, 21, 3, 4), values(4)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    sums = (windows * weight[:, None]).sum((4, 5)) + bias[:, None, None]
    there = [dev.asarray(one) for one in (x, weight, bias)]
    for factor in (bias[:, None, None], columns):
        result = dev.asarray(totals)
        result += gpud.conv2d(*there, groups=21) * factor
        check(result, totals + sums * factor)


def test_norms_of_images(device):
    x, weight, bias, mean = values(2, 6, 3, 5), values(6, 1, 1), values(6, 1, 1), values(6, 1, 1)

    def normalised(groups):
        rows = x.reshape(2, groups, -1).astype("f8")
        spread = np.sqrt(rows.var(2, keepdims=True) + 0.1)
        return ((rows - rows.mean(2, keepdims=True)) / spread).reshape(x.shape)

    there, w, b, m = (device.asarray(one.squeeze()) for one in (x, weight, bias, mean))
    check(gpud.group_norm(there, 2, w, b, 0.1), normalised(2) * weight + bias)
    check(gpud.instance_norm(there, bias=b, eps=0.1), normalised(6) + bias)
    expected = (x - mean) / np.sqrt(mean**2 + 1e-5) * weight + bias
    check(gpud.batch_norm(there, m, m * m, w, b), expected)


@pytest.mark.parametrize("size", [(1, 1), (2, 5), (4, 3), (9, 7)])
def test_adaptive_pools(dev, size):
    x = values(2, 6, 10)
    for fold, function in ((np.mean, gpud.adaptive_avg_pool2d), (np.max, gpud.adaptive_max_pool2d)):
        expected = np.empty((2, *size))
        for place in np.ndindex(size):
            sides = zip(place, x.shape[1:], size, strict=True)
            window = x[(..., *(slice(i * n // m, math.ceil((i + 1) * n / m)) for i, n, m in sides))]
            expected[(..., *place)] = fold(window, axis=(1, 2))
        check(function(dev.asarray(x), size), expected)


def sampled(image, point, mode, padding, aligns):
    def placed(at, length):
        low, high = (0, length - 1) if aligns else (-0.5, length - 0.5)
        while padding == "reflection" and not low <= at <= high:
            at = 2 * (low if at < low else high) - at
        return at if padding == "zeros" else min(max(at, 0), length - 1)

    def taps(coordinate, length):
        at = (coordinate + 1) / 2 * (length - aligns) - 0.5 * (not aligns)
        if mode == "nearest":
            return [(round(placed(at, length)), 1)]
        if mode == "bilinear":
            at = placed(at, length)
            return [(i, 1 - abs(at - i)) for i in (math.floor(at), math.floor(at) + 1)]
        near = [(i, abs(at - i)) for i in range(math.floor(at) - 1, math.floor(at) + 3)]
        curve = [1.25, -2.25, 0, 1], [-0.75, 3.75, -6, 3]
        return [(round(placed(i, length)), np.polyval(curve[d > 1], d)) for i, d in near]

    height, width = image.shape[1:]
    both = itertools.product(taps(float(point[1]), height), taps(float(point[0]), width))
    inside = [(y, x, a * b) for (y, a), (x, b) in both if 0 <= y < height and 0 <= x < width]
    return sum((image[:, y, x] * share for y, x, share in inside), np.zeros(len(image)))


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sampling(dev, mode, padding):
    x, grid = values(2, 3, 4, 5), 1.5 * values(2, 3, 7, 2)
    for aligns in (False, True):
        expected = np.empty((2, 3, 3, 7))
        for n, row, column in np.ndindex(grid.shape[:3]):
            expected[n, :, row, column] = sampled(x[n], grid[n, row, column], mode, padding, aligns)
        check(gpud.grid_sample(dev.asarray(x), grid, mode, padding, aligns), expected)


def test_scatter_add(device):
    x, terms, indices = values(4, 5, 3), values(2, 9, 3), RNG.integers(-5, 5, (2, 9, 3))
    expected = x.copy()
    np.add.at(expected, (np.arange(2)[:, None, None], indices, np.arange(3)), terms)
    check(gpud.scatter_add(device.asarray(x), 1, indices, terms), expected)
    with pytest.raises(gpud.InvalidError, match="index 5 is out of range for an axis of 5"):
        gpud.scatter_add(device.asarray(x), 1, np.full_like(indices, 5), terms).numpy()


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("ji", [(2, 3)]),
        ("ii", [(3, 3)]),
        ("iji->ji", [(3, 2, 3)]),
        ("i,j->ji", [(2,), (3,)]),
        ("ij, ij -> ", [(2, 3), (2, 1)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk->k...i", [(5, 1, 2, 3), (4, 3, 6)]),
        ("...a,aB", [(2, 3, 4), (4, 5)]),
        ("ab,bc,cd,d,->a", [(2, 3), (3, 4), (4, 5), (5,), ()]),
        ("ab,bc->ac", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(dev, equation, shapes):
    operands = [RNG.integers(-9, 9, shape, "i4") for shape in shapes]
    actual = np.einsum(equation, *map(dev.asarray, operands))
    np.testing.assert_array_equal(actual.numpy(), np.einsum(equation, *operands), strict=True)


@pytest.mark.parametrize("center", [False, True])
def test_a_short_time_fourier_transform(device, center):
    x, window = values(2, 900), np.hanning(301).astype("f4")
    padded = np.pad(x, [(0, 0), (200, 200)], "reflect") if center else x
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400, 1)[:, ::160]
    spectra = np.fft.rfft(frames * np.pad(window, (49, 50))).transpose(0, 2, 1)
    actual = gpud.stft(device.asarray(x), 400, 160, window=device.asarray(window), center=center)
    check(actual, np.stack([spectra.real, spectra.imag], -1), 1e-4)


def test_random_numbers_have_the_same_bits_on_every_device(dev, device):
    assert gpud.random_bits((), seed=0, device=device).item() == 0x6B200159  # Threefry's own
    for function in (gpud.rand, gpud.randn):
        ours, theirs = (
            function((3, 999), seed=2**32 - 1, device=one).numpy() for one in (device, dev)
        )
        np.testing.assert_array_equal(ours.view("u4"), theirs.view("u4"))


def test_random_numbers_have_their_distributions(dev):
    count = 2**18
    uniform = gpud.rand(count, seed=7, device=dev).numpy().astype("f8")
    assert abs(np.sort(uniform) - np.arange(count) / count).max() < 2 / count**0.5
    others = gpud.rand(count, seed=8, device=dev).numpy()
    assert max(abs(np.corrcoef(uniform[1:], one[:-1])[0, 1]) for one in (uniform, others)) < 0.01
    some = np.argsort(uniform)[np.r_[:9, :count:999, -9:0]]
    quantiles = np.array([NormalDist().inv_cdf(share + 2**-25) for share in uniform[some]])
    check(gpud.randn(count, seed=7, device=dev)[some], quantiles)
    assert gpud.rand(count, seed=7, dtype="float16", device=dev).max().item() < 1
    assert set(gpud.randint(-2, 3, 99, seed=1, device=dev).tolist()) == {-2, -1, 0, 1, 2}


def test_a_program_takes_its_seed(dev):
    out = dev.zeros(5)

    def draw(seed):
        out[...] = gpud.rand(5, seed=seed, device=dev)

    dev.record(draw, 1)(9)
    assert out.tolist() == gpud.rand(5, seed=9, device=dev).tolist()


def test_einsum_promotes_before_it_sums(dev):
    small, ones = dev.asarray(np.full(4, 100, "i1")), dev.ones(4)
    assert gpud.einsum("i,j->j", small, ones).tolist() == [400] * 4
    assert gpud.einsum("i,i,i->", small, small, ones).item() == 40000


def test_long_windows_overlap_in_a_few_launches(dev):
    x = dev.ones((2, 100_000))
    dev.sync()
    before = dev.counter("launches")
    assert gpud.overlap_add(x, 1).tolist() == [1, *[2] * 99_999, 1]
    assert dev.counter("launches") - before < 9
    assert gpud.overlap_add(x[:1, :4], 2**30).tolist() == [1] * 4


def test_an_adaptive_pool_takes_seconds_of_sound(dev):
    x = values(1, 480_000)
    edges = [(i * 480_000 // 4999, -(-(i + 1) * 480_000 // 4999)) for i in range(4999)]
    expected = np.array([[x[0, start:end].max() for start, end in edges]])
    check(gpud.adaptive_max_pool1d(dev.asarray(x), 4999), expected)


REFUSED = {
    "needs an ellipsis": lambda x: gpud.einsum("...i->i", x),
    "cannot draw": lambda x: gpud.randint(2**31 - 2, 2**31 + 5, 9, seed=1, device=x.device),
    "'padding' takes one value": lambda x: gpud.conv2d(x, x, padding=-1, padding_mode="reflect"),
    "does not fit": lambda x: gpud.max_pool1d(x[0, ..., :0], 2, 3, ceil_mode=True),
    "do not make 4 groups": lambda x: gpud.group_norm(x, 4),
    r"input 2 needs shape \[6\]": lambda x: gpud.batch_norm(x, x[0, 0, 0], x[0, :, 0, 0]),
    "too much for an axis of 5": lambda x: gpud.pad(x, (5, 0), "reflect"),
    "one of constant, reflect": lambda x: gpud.pad(x, (1, 0), "mirror"),
    "does not suit 6 channels": lambda x: gpud.conv_transpose2d(x, x),
    "'output_padding' must be less": lambda x: gpud.conv_transpose2d(x[:, :2], x, output_padding=1),
    "a grid": lambda x: gpud.grid_sample(x, x),
    "2 terms for 1 inputs": lambda x: gpud.einsum("abcd,d", x),
    "does not suit shape": lambda x: gpud.einsum("abc", x),
    "not letters": lambda x: gpud.einsum("ab-c", x),
    "must come once": lambda x: gpud.einsum("abcd->ae", x),
    "both 6 and 2": lambda x: gpud.einsum("abcd,baef", x, x),
    "from 1 to 8192": lambda x: gpud.stft(x, 2**20),
    "one integer": lambda x: gpud.rand(2, seed=0.5, device=x.device),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_their_cause(dev, cause):
    with pytest.raises(gpud.InvalidError, match=cause):
        REFUSED[cause](dev.ones((2, 6, 3, 5)))
