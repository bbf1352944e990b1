"""Users' own kernels, in the language of each backend."""

import sys
from pathlib import Path

import numpy as np
import pytest
from programs import BACKENDS, Daemon, run

import gpud

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCES = Path(__file__).parent / "kernels"
ENDINGS = {"cuda": ".cu", "opencl": ".cl", "vulkan": ".comp"}
COMPILING = [backend for backend in BACKENDS if backend in ENDINGS]

pytestmark = pytest.mark.skipif(not COMPILING, reason="needs a backend that compiles")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    backends = ",".join([*COMPILING, "cpu"])
    folder = tmp_path_factory.mktemp("daemon")
    shared = Daemon(folder, f"--backends={backends}", "--allow-kernels", "--tuning-time=0")
    yield shared
    shared.stop()


class Bench:
    """A session, and the kernels that it has compiled."""

    def __init__(self, address, backend):
        self.backend = backend
        self.dev = gpud.connect(address, f"{backend}:0", kernels=True)
        self._compiled = {}

    def example(self, name):
        return EXAMPLES / "kernels" / (name + ENDINGS[self.backend])

    def __getitem__(self, name):
        if name not in self._compiled:
            if self.example(name).exists():
                kernel = self.dev.kernel(self.example(name))
            elif self.backend == "vulkan":
                kernel = self.dev.kernel(SOURCES / f"{name}.comp")
            else:
                kernel = self.dev.kernel(SOURCES / f"assorted{ENDINGS[self.backend]}", name)
            self._compiled[name] = kernel
        return self._compiled[name]


@pytest.fixture(scope="module", params=COMPILING)
def bench(request, daemon):
    opened = Bench(daemon.address, request.param)
    yield opened
    opened.dev.close()


def floats(*shape, seed=0):
    """Small whole numbers, whose sums and products are exact."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(np.float32)


@pytest.mark.parametrize("n", [1024, 1009])
def test_multiply_runs_just_the_threads_asked_for(bench, n):
    a, b = floats(2048), floats(2048, seed=1)
    c = bench.dev.zeros(2048)
    bench["multiply"](c, bench.dev.asarray(a), b, grid=n)
    np.testing.assert_array_equal(c.numpy(), np.where(np.arange(2048) < n, a * b, 0))


def test_tiled_matmul(bench):
    a, b = floats(37, 37), floats(37, 37, seed=1)
    c = bench.dev.zeros((37, 37))
    bench["matmul"](c, a, b, 37, grid=(37, 37), group=(16, 16))
    np.testing.assert_array_equal(c.numpy(), a @ b)


def test_the_compiler_tells_what_it_takes(bench):
    kernel = bench["axpy"]
    assert kernel.name == "axpy"
    assert [one[1:] for one in kernel.parameters] == [
        (True, True, gpud.float32),
        (True, False, gpud.float32),
        (False, False, gpud.float32),
        (False, False, gpud.uint32),
    ]
    if bench.backend != "cuda":
        assert [one.name for one in kernel.parameters] == ["y", "x", "alpha", "n"]


def test_scalars_and_a_grid_that_is_rounded_up(bench):
    x, y = floats(100), bench.dev.ones(100)
    bench["axpy"](y, x, 0.5, 90, grid=90, group=64)
    bench["axpy"](y, x, 2, 10, grid=90, group=64)
    at = np.arange(100)
    np.testing.assert_array_equal(y.numpy(), 1 + x * (0.5 * (at < 90) + 2 * (at < 10)))


def test_several_results(bench):
    x = np.arange(100, dtype=np.int32) * 7
    low, high = (bench.dev.zeros(100, dtype=gpud.int32) for _ in range(2))
    bench["split"](low, high, x, 10, grid=100)
    np.testing.assert_array_equal(gpud.read(high, low), np.divmod(x, 10))


def test_three_axes(bench):
    out = bench.dev.zeros((4, 6, 10), dtype=gpud.int32)
    z, y, x = np.indices(out.shape)
    bench["places"](out, grid=(10, 6, 4), group=(5, 3, 2))
    np.testing.assert_array_equal(out.numpy(), x + 100 * y + 10000 * z)


def test_local_memory_of_a_given_size(bench):
    if bench.backend == "vulkan":
        pytest.skip("GLSL has none")
    x = bench.dev.asarray(floats(4, 16))
    bench["reverse"](x, grid=64, group=16, local_bytes=64)
    np.testing.assert_array_equal(x.numpy(), floats(4, 16)[:, ::-1])
    with pytest.raises(gpud.UnsupportedError, match="bytes of local memory"):
        bench["reverse"](x, grid=64, group=16, local_bytes=1 << 40)


@pytest.mark.parametrize(
    "views",
    [
        lambda t: (t[64:128], t[128:192], t[192:256]),  # aligned parts of one buffer
        lambda t: (t[1:65], t[70:198:2], t[255:191:-1]),
        lambda t: (t[64:128], t[64:128], t[64:128]),  # in place
        lambda t: (t[64:128], t[0:128], t[63:127]),  # what it writes lies within what it reads
    ],
)
def test_any_view_is_a_plain_array(bench, views):
    expected = floats(256)
    whole = bench.dev.asarray(expected)
    bench["multiply"](*views(whole), grid=64)
    c, a, b = views(expected)
    c[...] = a[:64] * b
    np.testing.assert_array_equal(whole.numpy(), expected)


def test_it_mixes_with_ops_in_one_round_trip(bench):
    multiply, x = bench["multiply"], floats(1024)
    before = bench.dev.counter("round_trips")
    squares = bench.dev.zeros(1024)
    shifted = bench.dev.asarray(x) + 1
    multiply(squares, shifted, shifted, grid=1024)
    del shifted
    np.testing.assert_array_equal((squares + 1).numpy(), (x + 1) ** 2 + 1)
    assert bench.dev.counter("round_trips") == before + 1


def test_a_program_replays_it_with_new_tensors_scalars_and_grids(bench):
    dev, axpy = bench.dev, bench["axpy"]

    def step(out, x, alpha, n):
        total = x + 1
        for _ in range(3):
            axpy(total, x, alpha, n, grid=n, group=64)
        out[...] = total + 1

    out, x = dev.zeros(1024), dev.asarray(floats(1024))
    program = dev.record(step, out, x, 1.0, 1024)
    program(out, x, 1.0, 1024)
    program(out, x, 1.0, 1024)
    plans = dev.counter("plans_built")
    assert dev.counter("recordings") > 0
    for seed, (alpha, n) in enumerate([(2.0, 1024), (3.0, 1024), (3.0, 100), (4.0, 1000)]):
        values = floats(1024, seed=seed)
        x = dev.asarray(values)
        program(out, x, alpha, n)
        expected = values + 2 + 3 * alpha * values * (np.arange(1024) < n)
        np.testing.assert_array_equal(out.numpy(), expected)
    assert dev.counter("plans_built") == plans

    program(out, x, 1.0, 0)
    np.testing.assert_array_equal(out.numpy(), values + 2)
    program(out, dev.zeros(1024, dtype=gpud.int32), 1.0, 1024)
    with pytest.raises(gpud.InvalidError, match=r"axpy: argument 1.* must be f32, not i32"):
        out.numpy()


def test_a_program_keeps_its_kernel(bench):
    x = bench.dev.asarray(floats(64))
    path = bench.example("multiply")
    program = bench.dev.record(lambda t: bench.dev.kernel(path)(t, t, t, grid=64), x)
    program(x)
    np.testing.assert_array_equal(x.numpy(), floats(64) ** 2)


def test_a_profile_shows_it(bench):
    c, a = bench.dev.zeros(1024), bench.dev.asarray(floats(1024))
    bench["multiply"](c, a, a, grid=1024)
    with bench.dev.profile() as profile:
        bench["multiply"](c, a, a, grid=1024)
    (launch,) = profile.launches
    assert (launch.kernel, launch.shape) == ("multiply", (1024,))
    assert launch.ops == ("kernel",)
    assert [tensor.is_output for tensor in launch.tensors] == [True, False, False]
    assert 0 < launch.seconds < 5


def test_an_error_in_what_it_reads_reaches_all_that_it_writes(bench):
    dev = bench.dev
    bad = gpud.take(dev.zeros(4, dtype=gpud.int32), dev.asarray([9] * 100, dtype=gpud.int32))
    low, high = (dev.zeros(100, dtype=gpud.int32) for _ in range(2))
    bench["split"](low, high, bad, 10, grid=100)
    for result in (low, high):
        with pytest.raises(gpud.Error, match="index 9 is out of range"):
            result.numpy()


def test_wrong_arguments_are_refused_at_the_call(bench):
    dev, axpy = bench.dev, bench["axpy"]
    x, ints = dev.zeros(64), dev.zeros(64, dtype=gpud.int32)
    launches = dev.counter("launches")
    for arguments, threads, complaint in [
        ((x, x, 1), {}, "axpy: takes 4 arguments, not 3"),
        ((x, 1, 1, 1), {}, "argument 2.* must be a tensor, not a scalar"),
        ((x, x, x, 1), {}, "argument 3.* must be a scalar, not a tensor"),
        ((x, ints, 1, 1), {}, "argument 2.* must be f32, not i32"),
        ((x, x, 1, 1.5), {}, "argument 4.* must be an integer"),
        ((x, x, 1, -1), {}, "argument 4.*-1 does not fit u32"),
        ((x, x[:0], 1, 1), {}, "argument 2.* has 0 bytes"),
        ((floats(64), x, 1, 1), {}, "argument 1 may be written, so it must be a tensor"),
        ((gpud.broadcast_to(x, (2, 64)), x, 1, 1), {}, "overlaps itself"),
        ((x, x, 1, 1), {"grid": -1}, "extents are 0 to"),
        ((x, x, 1, 1), {"grid": 1.5}, "must be integer"),
        ((x, x, 1, 1), {"grid": (1, 1, 1, 1)}, "1 to 3 extents"),
        ((x, x, 1, 1), {"group": 1 << 20}, "the device allows a group"),
        ((x, x, 1, 1), {"grid": 1 << 40, "group": 1}, "too few for a grid"),
    ]:
        with pytest.raises(gpud.Error, match=complaint):
            axpy(*arguments, **{"grid": 64} | threads)
    with pytest.raises(gpud.InvalidError, match="overlap in part"):
        bench["split"](ints[:40], ints[24:], ints, 2, grid=1)
    with pytest.raises(gpud.InvalidError, match="has 12 bytes, and must have at least 16"):
        bench["fours"](x[:3], grid=1)
    if bench.backend != "cuda":
        with pytest.raises(gpud.InvalidError, match=r"the source fixes .* at 16"):
            bench["matmul"](x, x, x, 8, grid=(8, 8), group=(8, 8))
    assert dev.counter("launches") == launches
    dev.sync()


def test_a_source_that_is_refused_says_why(bench):
    source = bench.example("multiply").read_text()
    line = source[: source.index("b[i];")].count("\n") + 1
    with pytest.raises(gpud.InvalidError, match=rf"(?s)does not compile.*\b{line}\b.*oops"):
        bench.dev.kernel(source.replace("b[i];", "oops;"))
    other = "multiply.cl" if bench.backend == "vulkan" else "multiply.comp"
    with pytest.raises(gpud.InvalidError, match=f"{other} seems to be (OpenCL C|GLSL)"):
        bench.dev.kernel(EXAMPLES / "kernels" / other)
    with pytest.raises(gpud.InvalidError, match="NUL"):
        bench.dev.kernel(source.encode("utf-16"))
    if bench.backend != "vulkan":
        with pytest.raises(gpud.InvalidError, match=r"holds .*axpy.*; name the one to run"):
            bench.dev.kernel(SOURCES / f"assorted{ENDINGS[bench.backend]}")
    bench.dev.sync()


def test_an_input_that_is_also_the_result_is_read_as_it_was(bench):
    a = np.arange(64 * 64, dtype="f4").reshape(64, 64) % 7
    x = bench.dev.asarray(a)
    bench["matmul"](x, x, x, 64, grid=(64, 64), group=(16, 16))
    assert np.array_equal(x.numpy(), a @ a)


def test_only_a_typedef_that_is_in_force_counts(bench):
    if bench.backend != "opencl":
        pytest.skip("only OpenCL gives a type as it was written")
    fill = bench.dev.kernel(SOURCES / "typedefs.cl")
    x = bench.dev.zeros(4)
    fill(x, 3, grid=4)
    assert x.tolist() == [3] * 4
    with pytest.raises(gpud.InvalidError, match="f32"):
        fill(x.astype("int32"), 3, grid=4)


def test_too_much_local_memory_is_refused(bench):
    if bench.backend != "vulkan":
        pytest.skip("the other compilers count it themselves")
    with pytest.raises(gpud.UnsupportedError, match="local memory"):
        bench.dev.kernel(SOURCES / "greedy.comp")
    with pytest.raises(gpud.UnsupportedError, match="local memory"):
        bench.dev.kernel((SOURCES / "greedy.comp").read_text().replace("float", "bool"))


def test_local_memory_that_grows_with_the_group_is_refused_once_it_is_too_much(bench):
    if bench.backend != "vulkan":
        pytest.skip("only GLSL has arrays whose length follows the group's")
    x = bench.dev.zeros(64)
    bench["growing"](x, grid=64, group=64)
    with pytest.raises(gpud.UnsupportedError, match="in groups of 64, takes more local memory"):
        x.tolist()
    x = bench.dev.zeros(64)
    bench["growing"](x, grid=64, group=2)
    assert x.tolist() == [1, 0] * 32

    source = (SOURCES / "growing.comp").read_text()
    shrinking = source.replace("gl_WorkGroupSize.x * 2048", "65536 / gl_WorkGroupSize.x")
    bench.dev.kernel(shrinking.replace("2048", "1"))(x, grid=64, group=64)
    assert x.tolist() == [own ^ 1 for own in range(64)]


def test_a_bom_and_crlf_change_nothing(bench):
    source = bench.example("multiply").read_text().replace("] * b", "] * \\\nb")
    x = bench.dev.asarray(floats(64))
    bench.dev.kernel(source.replace("\n", "\r\n").encode("utf-8-sig"))(x, x, x, grid=64)
    np.testing.assert_array_equal(x.numpy(), floats(64) ** 2)


def test_a_session_must_ask_and_auto_is_never_the_cpu(daemon):
    with pytest.raises(gpud.DeniedError, match="kernels=True"):
        gpud.connect(daemon.address, f"{COMPILING[0]}:0").kernel("")
    with gpud.connect(daemon.address, kernels=True) as dev:
        assert dev.info.kind != "cpu"
    with pytest.raises(gpud.UnsupportedError, match="cuda, opencl or vulkan"):
        gpud.connect(daemon.address, "cpu:0", kernels=True)


def test_the_example(daemon):
    result = run(sys.executable, EXAMPLES / "own_kernels.py", daemon.address, 32)
    assert result.returncode == 0, result.stderr
    for backend in COMPILING:
        assert f"{backend}:0: matmul{ENDINGS[backend]} takes" in result.stdout
