"""gpuctl run reaches every op and attribute. The conformance suite checks the ops themselves."""

import contextlib
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view as windows
from programs import GPUCTL, refusal, run

RANDOM = np.random.default_rng(3)
X = RANDOM.uniform(-2, 2, (3, 4))
P = RANDOM.uniform(0.5, 2, (3, 4))
B = X > 0
ROWS = np.array([2, 0, 1])
IMAGE = RANDOM.uniform(-1, 1, (2, 4, 6))
TAPS = RANDOM.uniform(-1, 1, (2, 1, 2, 2))
EXPERTS = RANDOM.uniform(-1, 1, (3, 2, 4))
FILES = {"x": X, "p": P, "b": B, "rows": ROWS, "column": ROWS[:, None], "image": IMAGE}
FILES |= {"steps": np.arange(3), "four": np.full(4, 4.0), "far_corner": np.full((2, 1, 1, 2), 9.0)}
FILES |= {"unit1d": np.full((3, 1, 1), 2.0), "unit2d": np.full((2, 1, 1, 1), 2.0)}
FILES |= {"unit3d": np.full((1, 2, 1, 1, 1), 2.0), "unit3d_turned": np.full((2, 1, 1, 1, 1), 2.0)}
FILES |= {"taps": TAPS, "line": P[None, :, :2], "mask": np.tri(3, dtype=bool), "experts": EXPERTS}

erf = np.vectorize(math.erf)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def attend(scale, keep):
    return softmax(np.where(keep, scale * X @ P.T, -np.inf)) @ X


def turned_first_pair(angles):
    pair = (X[:, 0] + 1j * X[:, 1]) * np.exp(1j * angles)
    return np.column_stack([pair.real, pair.imag, X[:, 2:]])


def turned_pairs(base):
    return (X.view(complex) * np.exp(1j * ROWS[:, None] / [1, base**0.5])).view(float)


SAME_IN_NUMPY = "negative abs sign floor ceil round exp expm1 sin cos tanh isnan isfinite"
BINARY_IN_NUMPY = "add subtract multiply divide floor_divide remainder minimum maximum"
COMPARISONS = "equal not_equal less less_equal greater greater_equal"

CASES = {
    **{f"{op} x": getattr(np, op)(X) for op in SAME_IN_NUMPY.split()},
    **{f"{op} p": getattr(np, op)(P) for op in ("copy", "sqrt", "log", "log1p")},
    **{f"{op} x p": getattr(np, op)(X, P) for op in BINARY_IN_NUMPY.split()},
    **{f"{op} rows 1": getattr(np, op)(ROWS, 1) for op in COMPARISONS.split()},
    **{f"{op} x --axis 0": getattr(np, op)(X, 0) for op in ("sum", "prod", "min", "argmax")},
    **{f"{op} x --axis -1": getattr(np, op)(X, -1) for op in ("mean", "max", "argmin")},
    "astype x --result-dtype i8": X.astype("i1"),
    "indexed_matmul x rows experts --fast": np.einsum("rk,rnk->rn", X, EXPERTS[ROWS]),
    "astype x --result-dtype float32": X.astype("f4"),
    "bitwise_and rows 2": ROWS & 2,
    "bitwise_or rows 2": ROWS | 2,
    "bitwise_xor rows 2": ROWS ^ 2,
    "bitwise_left_shift rows 2": ROWS << 2,
    "bitwise_right_shift rows 1": ROWS >> 1,
    "bitwise_invert rows": ~ROWS,
    "elu x --alpha 2": np.where(X > 0, X, 2 * np.expm1(X)),
    "leaky_relu x --negative-slope 0.5": np.where(X > 0, X, X / 2),
    "std x --axis 0": X.std(0),
    "count_nonzero b --axis 0": B.sum(0),
    "cumulative_prod x --axis 1": X.cumprod(1),
    "diff x --n 2": np.diff(X, 2),
    "vecdot x p": (X * P).sum(-1),
    "tensordot x p --axis 0 --other-axis 0": X.T @ P,
    "roll x --shift -1 --axis 1": np.roll(X, -1, 1),
    "tile x --repetitions 2": np.tile(X, 2),
    "eye 1 --shape 2,3 --k 1": np.eye(2, 3, 1, "f4"),
    "linspace 0 1 --size 4 --endpoint=false": np.float32([0, 0.25, 0.5, 0.75]),
    "sort x --descending": -np.sort(-X),
    "searchsorted steps rows --right": ROWS + 1,
    "nonzero b": np.stack(B.nonzero()),
    "unique_values b": np.unique(B),
    "repeat rows rows": ROWS.repeat(ROWS),
    "pow 2 x": 2**X,
    "clip x -.5 1e-1": X.clip(-0.5, 0.1),
    "where b x -inf": np.where(B, X, -np.inf),
    "logical_and b true": B,
    "logical_or b false": B,
    "logical_xor true b": ~B,
    "logical_not b": ~B,
    "rsqrt p": P**-0.5,
    "erf x": erf(X),
    "relu x": X.clip(0),
    "sigmoid x": 1 / (1 + np.exp(-X)),
    "silu x": X / (1 + np.exp(-X)),
    "gelu x": X * (1 + erf(X / 2**0.5)) / 2,
    "gelu_tanh x": X * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3))) / 2,
    "any b --axis -1,0 --keepdims": B.any(keepdims=True),
    "all --keepdims=false b --axis 0": B.all(0),
    "var x --correction 1": X.var(ddof=1),
    "cumulative_sum rows --include-initial": np.array([0, 2, 2, 3]),
    "topk x --k 2": -np.sort(-X)[:, :2],
    "argtopk x --k 2 --axis 0 --largest=0": X.argsort(0)[:2],
    "full nan --shape 2,3": np.full((2, 3), np.nan, "f4"),
    "arange 5 -6 -3": np.arange(5, -6, -3),
    "concat x p x --axis 1": np.hstack([X, P, X]),
    "pad x -7 --before 1,0 --after 2": np.pad(X, [(1, 0), (0, 2)], constant_values=-7),
    "take x rows --axis 1 --check-indices": X[:, ROWS],
    "take_along_axis x column": np.take_along_axis(X, ROWS[:, None], -1),
    "index_copy x rows p": P[ROWS.argsort()],
    "matmul rows x": ROWS @ X,
    "matmul rows x --fast": ROWS @ X,
    "softmax x": softmax(X),
    "log_softmax x --axis 0": np.log(softmax(X, 0)),
    "layer_norm x p x --eps 0.5": (X - X.mean(1)[:, None]) / (X.var(1)[:, None] + 0.5) ** 0.5 * P
    + X,
    "rms_norm x --eps 1e-2": X / ((X**2).mean(1)[:, None] + 0.01) ** 0.5,
    "rotary_embedding x rows --rotary-dim 2": turned_first_pair(ROWS),
    "rotary_embedding x rows --interleaved --base 9": turned_pairs(9),
    "scaled_dot_product_attention x p x --softcap 2": softmax(2 * np.tanh(X @ P.T / 4)) @ X,
    "scaled_dot_product_attention x p x --is-causal --offset 1 --scale -0.25": attend(
        -0.25, np.tri(3, k=1)
    ),
    "conv1d x line --dilation 2": np.einsum("clk,ck->l", windows(X, 3, 1)[..., ::2], P[:, :2])[
        None
    ],
    "conv2d image taps --groups 2 --stride 1,2": np.einsum(
        "cyxij,cij->cyx", windows(IMAGE, (2, 2), (1, 2))[:, :, ::2], TAPS[:, 0]
    ),
    "max_pool1d x --kernel-size 2": X.reshape(3, 2, 2).max(2),
    "max_pool2d image --kernel-size 2,3": IMAGE.reshape(2, 2, 2, 2, 3).max((2, 4)),
    "avg_pool1d x --kernel-size 2 --padding 1": np.pad(X, [(0, 0), (1, 1)])
    .reshape(3, 3, 2)
    .mean(2),
    "avg_pool2d image --kernel-size 2": IMAGE.reshape(2, 2, 2, 3, 2).mean((2, 4)),
    "upsample_nearest2d x --size 6,4": X.repeat(2, 0),
    "upsample_bilinear2d x --size 2 --align-corners": X[::2, ::3],
    "upsample_bicubic2d x --size 3,4 --antialias": X,
    "max_pool1d x --kernel-size 3 --ceil-mode": np.stack([X[:, :3].max(1), X[:, 3]], 1),
    "avg_pool1d x --kernel-size 5 --same --count-include-pad=0": X.mean(1, keepdims=True),
    "adaptive_avg_pool1d x --size 2": X.reshape(3, 2, 2).mean(2),
    "adaptive_max_pool1d x --size 3": windows(X, 2, 1).max(2),
    "adaptive_avg_pool2d image --size 1": IMAGE.mean((1, 2), keepdims=True),
    "adaptive_max_pool2d image --size 2,1": IMAGE.reshape(2, 2, 1, 12).max(3),
    "conv3d taps unit3d": 2 * TAPS.sum(0, keepdims=True),
    "conv_transpose1d x unit1d --stride 2 --output-padding 1": np.kron(2 * X.sum(0), [[1, 0]]),
    "conv_transpose2d image unit2d": 2 * IMAGE.sum(0, keepdims=True),
    "conv_transpose3d taps unit3d_turned": 2 * TAPS.sum(0, keepdims=True),
    "overlap_add x --stride 4": X.ravel(),
    "stft x --size 2 --stride 2 --center=0": np.einsum(
        "rtn,fnp->rftp", X.reshape(3, 2, 2), [[[1, 0], [1, 0]], [[1, 0], [-1, 0]]]
    ),
    "grid_sample taps far_corner --interpolation-mode 1 --padding-mode 1": TAPS[..., 1:, 1:],
    "batch_norm x four four --eps 5": (X - 4) / 3,
    "group_norm x --groups 1 --eps 0": (X - X.mean(1)[:, None]) / X.std(1)[:, None],
    "instance_norm image --eps 0": (IMAGE - IMAGE.mean(2)[..., None]) / IMAGE.std(2)[..., None],
    "prelu x four": np.where(X > 0, X, 4 * X),
    "glu x": X[:, :2] / (1 + np.exp(-X[:, 2:])),
    "reflection_pad x --before 2": np.pad(X, [(0, 0), (2, 0)], "reflect"),
    "index_add x rows p": X + P[ROWS.argsort()],
    "scatter_add rows rows rows": ROWS + np.arange(3),
    "einsum:ij,kj x p": X @ P.T,
    "random_bits 0 --shape 1": np.uint32([0x6B200159]),
    "rand 0 --shape 1": np.float32([0x6B2001 / 2**24]),
    "randn 0 --shape 0": np.float32([]),
}


@pytest.fixture
def compute(daemon):
    for name, array in FILES.items():
        with open(name, "wb") as file:
            np.save(file, array)

    def run_one(command):
        daemon.json("run", *command.split(), "-o", "out.npy", "--device", "cpu:0")
        return np.load("out.npy")

    return run_one


def runs_element_wise(compute, op):
    for arity in (1, 2, 3):
        with contextlib.suppress(AssertionError):
            return compute(op + " x" * arity).shape == X.shape
    return False


def test_every_op_runs_and_the_cases_cover_every_attribute(compute):
    manual = run(GPUCTL, "run", "--help").stdout
    ops = re.search(r"One of: ((?:\w+,\s+)+\w+)", manual)[1]
    of_blocks = {"dequantize", "quantized_matmul"}  # which a .npy file cannot hold
    covered = {re.split("[ :]", command)[0] for command in CASES} | of_blocks
    offered = set(re.split(r",\s+", ops))
    assert covered <= offered
    for op in offered - covered:  # an element-wise op needs no case of its own
        assert runs_element_wise(compute, op), f"{op} needs a case"
    attributes = set(re.findall(r"--[a-z-]+", manual.split("Attributes")[1]))
    assert set(re.findall(r"--[a-z-]+", " ".join(CASES))) == attributes | {"--result-dtype"}


@pytest.mark.parametrize("command", CASES)
def test_op(compute, command):
    result, expected = compute(command), CASES[command]
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(result.astype(float), expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("take x rows --axis 1", X[:, ROWS]),
        ("repeat x rows --axis 0", np.repeat(X, ROWS, 0)),
        ("where faint x p", X),
        ("scaled_dot_product_attention x p x mask", attend(0.5, np.tri(3))),
        ("rotary_embedding x far --rotary-dim 2", turned_first_pair(ROWS + 4097)),
        ("arange 0 2 0.5", np.arange(0, 2, 0.5)),
        ("full 3 --shape 2", [3, 3]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dtype_converts_only_values(compute, command, expected):
    for name, array in {"faint": P * 1e-20, "far": ROWS + 4097}.items():
        with open(name, "wb") as file:
            np.save(file, array)
    result = compute(f"{command} --dtype f16")
    assert result.dtype == "f2"
    np.testing.assert_allclose(result, expected, atol=0.01)


def test_a_file_wins_over_a_scalar(compute):
    assert compute("add rows 1").tolist() == [3, 1, 2]
    Path("1").symlink_to("rows")
    assert compute("add rows 1").tolist() == [4, 0, 2]


def test_integer_scalars_are_exact(compute):
    assert compute(f"subtract {2**63 - 1} rows").tolist() == [2**63 - 3, 2**63 - 1, 2**63 - 2]


@pytest.mark.usefixtures("compute")
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"add x {2**63}", "does not fit i64"),
        ("add x 1.5.2", "1.5.2: No such file"),
        ("sum 3", "must be a tensor, not a scalar"),
        ("topk x", "needs a 'k' attribute"),
        ("softmax x --eps 1", "takes no 'eps'"),
        ("layer_norm x --eps nan", "must be finite"),
        ("take x rows --axis 0 --k 1", "takes no 'k'"),
        ("take taps rows --axis 0", "out of range"),
    ],
)
def test_refusals(daemon, command, cause):
    assert cause in refusal(daemon.ctl("run", *command.split(), "-d", "cpu:0", "-o", "out.npy"))
    assert not Path("out.npy").exists()


@pytest.mark.parametrize("option", ["--k=1.5", "--axis=0,x", "--eps=tiny", "--is-causal=maybe"])
def test_malformed_attributes_are_usage_errors(daemon, option):
    result = daemon.ctl("--json", "run", "sum", "x", option)
    assert result.returncode == 2
    assert option.split("=")[0] in json.loads(result.stdout)["error"]["message"]
