"""gpuctl run, on files as NumPy saves them."""

import io
import json
import os
import pty
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from programs import (
    BACKENDS,
    GPUCTL,
    INTERRUPTION,
    WINDOWS,
    eventually,
    not_on_windows,
    refusal,
    run,
)
from sklearn.datasets import load_digits

MATRIX = np.arange(12).reshape(3, 4)


def compute(daemon, op, *arguments, device="cpu:0"):
    daemon.json("run", op, *arguments, "-o", "out.npy", "--device", device)
    return np.load("out.npy")


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


def files():
    return {path.name for path in Path().iterdir()}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_digits_times_their_transpose(daemon, backend, dtype):
    device = next(d for d in daemon.json("devices")["devices"] if d["id"] == f"{backend}:0")
    assert not (os.environ.get("GPUD_TEST_NEEDS_GPU") and device["kind"] == "software")
    digits = load_digits().data.astype(dtype)
    np.save("a.npy", digits)
    np.save("b.npy", digits.T)
    convert = [] if "f64" in device["dtypes"] else ["--dtype", "f32"]
    result = compute(daemon, "matmul", "a.npy", "b.npy", *convert, device=device["id"])
    np.testing.assert_array_equal(result, digits @ digits.T)  # small integers, so exact


def test_send_as_rounds_f32_inputs_and_no_others(daemon):
    a = np.random.default_rng(0).normal(size=(300, 301)).astype("f4")
    np.save("a.npy", a)
    np.save("rows.npy", np.array([299, 0], "i4"))
    result = compute(daemon, "take", "a.npy", "rows.npy", "--axis", "0", "--send-as", "f16")
    assert result.dtype == "f4"
    np.testing.assert_array_equal(result, a[[299, 0]].astype("f2"))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "stored", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]
)
def test_dtypes_and_byte_orders(daemon, order, stored):
    values = np.array([0, 1, -1, 100, -30000, 2**31 + 5]) if stored[0] in "iu" else MATRIX / 4
    array = values.astype(order + stored)
    np.save("x.npy", array)
    result = compute(daemon, "copy", "x.npy")
    assert result.dtype == stored
    np.testing.assert_array_equal(result, array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5,), (2, 3, 4), (301, 997), (2,) * 12])
def test_versions_orders_and_shapes(daemon, version, order, shape):
    array = np.asarray(np.random.default_rng(1).random(shape), order=order)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    result = compute(daemon, "add", "x.npy", "x.npy")
    assert result.shape == shape
    np.testing.assert_array_equal(result, array + array)


def test_headers_of_other_writers(daemon):
    header = '{"shape":(3L,4L),\n "fortran_order" : False, "descr":"=i8"}'
    Path("x.npy").write_bytes(with_header(header, MATRIX.astype("<i8").tobytes()))
    np.testing.assert_array_equal(compute(daemon, "copy", "x.npy"), MATRIX)


def test_options(daemon):
    np.save("x.npy", MATRIX + 0.5)
    total = compute(daemon, "sum", "--axis", "-1", "x.npy", "--keepdims", "--dtype", "f16")
    assert (total.dtype, total.tolist()) == ("f2", [[8], [24], [40]])
    assert compute(daemon, "sum", "x.npy", "--axis", "0,1") == 72
    assert compute(daemon, "astype", "x.npy", "--result-dtype", "u8").tolist() == MATRIX.tolist()
    assert compute(daemon, "astype", "x.npy", "--dtype", "bf16").dtype == "f4"


def test_summaries(daemon):
    np.save("x.npy", MATRIX)
    summary = daemon.json("run", "sum", "x.npy", "--axis=0", "--device=cpu:0")
    assert summary.items() >= {"device": "cpu:0", "dtype": "i64", "shape": [4]}.items()
    assert summary["first_values"] == [12, 15, 18, 21]
    assert "12 15 18 21" in daemon.ctl("run", "sum", "x.npy", "--axis=0", "-d", "cpu:0").stdout


def test_the_output_may_be_an_input_a_link_or_a_pipe(daemon):
    np.save("real.npy", MATRIX)
    Path("real.npy").chmod(0o600)
    Path("out.npy").symlink_to("real.npy")
    compute(daemon, "add", "out.npy", "out.npy")
    assert Path("out.npy").is_symlink()
    kept = 0o607 if WINDOWS else 0o777  # Wine makes the other bits up
    assert Path("real.npy").stat().st_mode & kept == 0o600
    np.testing.assert_array_equal(np.load("real.npy"), 2 * MATRIX)

    command = [GPUCTL, "-s", daemon.address, "run", "copy", "/dev/stdin", "-o", "/dev/stdout"]
    piped = subprocess.run([*command, "-d", "cpu:0"], input=saved(MATRIX), capture_output=True)
    assert piped.stdout.endswith(MATRIX.tobytes())
    np.testing.assert_array_equal(np.load(io.BytesIO(piped.stdout)), MATRIX)


def test_a_dangling_link_and_appended_standard_output(daemon):
    np.save("x.npy", MATRIX)
    Path("out.npy").symlink_to("new.npy")
    if WINDOWS:  # Wine shows no link as such
        Path("new.npy").touch()
    compute(daemon, "copy", "x.npy")
    Path("log").write_text("kept")
    command = f'"$0" -s {daemon.address} run copy x.npy -d cpu:0 -o /dev/stdout >>log'
    run("sh", "-c", command, GPUCTL)
    assert Path("log").read_bytes() == b"kept" + Path("new.npy").read_bytes()


@pytest.mark.parametrize("option", ["-o", "--axis", "--server", "--dtype"])
def test_empty_values_are_usage_errors(daemon, option):
    result = daemon.ctl("--json", "run", "sum", "x.npy", option, "")
    assert result.returncode == 2
    assert option in json.loads(result.stdout)["error"]["message"]


def test_a_lack_of_memory_is_found_before_the_upload(start_mock):
    Path("x.npy").write_bytes(plain((10**7,)))
    command = f'cat x.npy | "$0" -s {start_mock("a").address} run copy /dev/stdin'
    assert "has no room" in refusal(run("sh", "-c", command, GPUCTL))


@not_on_windows("daemon of its own")
def test_a_private_daemon_that_does_not_start():
    line = refusal(run("env", "GPUD_DAEMON=/bin/false", GPUCTL, "-s", "local", "devices"))
    assert "run /bin/false yourself" in line


@not_on_windows("daemon of its own")
def test_a_private_daemon_leaves_nothing_running():
    np.save("x.npy", MATRIX)
    marker = f"GPUD_TEST_MARKER={os.getpid()}"
    result = run("env", marker, "GPUD_SERVER=local", GPUCTL, "run", "sum", "x.npy", "-d", "cpu:0")
    assert "66" in result.stdout, result.stderr
    # The daemon kills a probe that is still at work, and does not wait for it to die.
    eventually(lambda: not run("sh", "-c", f"grep -lsx -z {marker} /proc/[0-9]*/environ").stdout, 2)


def plain(shape, descr="<f4"):
    return with_header(f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (saved(MATRIX)[:-1], "truncated: it has 95 of 96 bytes"),
        (saved(MATRIX)[:40], "truncated"),
        (saved(MATRIX)[:3], "truncated"),
        (b"", "empty"),
        (b"1,2,3\n4,5,6\n", "not a .npy file"),
        (b"PK\x03\x04", ".npz"),
        (b"\x93NUMPY\x04\x00", "version 4"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "past the limit"),
        (saved(np.zeros(2, "c8")), "'<c8' is not supported"),
        (saved(np.array(["text"])), "'<U4' is not supported"),
        (saved(np.array([None])), "'|O' is not supported"),
        (saved(np.zeros(2, [("x", "f4")])), "structured"),
        (plain((1,) * 33), "33 dimensions"),
        (plain((2**40, 2**40)), "overflows"),
        (plain((2**40,)), "truncated"),
        (plain((-1,)), "'shape'"),
        (plain((1,), "\x1b[2J"), "' [2J' is not supported"),
        (with_header("{}"), "'descr'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(daemon, contents, cause):
    Path("x.npy").write_bytes(contents)
    line = refusal(daemon.ctl("run", "copy", "x.npy", "-o", "out.npy", "-d", "cpu:0"))
    assert line.startswith("gpuctl: x.npy: ")
    assert cause in line
    assert files() == {"x.npy"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("matmul x.npy x.npy", "cannot multiply shapes [3, 4] and [3, 4]"),
        ("matmul x.npy", "takes 2 inputs, not 1"),
        ("sofmax x.npy", "unknown op 'sofmax'; the nearest is 'softmax'"),
        ("sum x.npy --axis 2", "axis 2 is out of range"),
        ("copy x.npy --keepdims", "takes no 'keepdims'"),
        ("copy absent.npy", "absent.npy: No such file"),
        ("copy .", "Is a directory"),
        ("copy x.npy --device cpu:7", "there is no device cpu:7; the devices are"),
        ("copy x.npy --device GPU!", "'GPU!' is not a device"),
        ("add tall.npy wide.npy", "bytes are more than the largest allocation"),
    ],
)
def test_bad_requests_keep_the_old_output(daemon, arguments, cause):
    np.save("x.npy", MATRIX)
    np.save("tall.npy", np.zeros((10**6, 1), "f4"))
    np.save("wide.npy", np.zeros((1, 10**6), "f4"))
    Path("out.npy").write_text("precious")
    before = files()
    device = [] if "--device" in arguments else ["--device", "cpu:0"]
    result = daemon.ctl("run", *arguments.split(), *device, "-o", "out.npy", "--json")
    assert cause in refusal(result)
    assert cause in json.loads(result.stdout)["error"]["message"]
    assert (files(), Path("out.npy").read_text()) == (before, "precious")


def test_an_output_that_cannot_be_written(daemon):
    np.save("x.npy", np.zeros(10**5))
    command = ["run", "copy", "x.npy", "-d", "cpu:0", "-o"]
    absent, full = ("Path not found", "cannot write") if WINDOWS else ("No such", "too large")
    assert f"cannot write no/out.npy: {absent}" in refusal(daemon.ctl(*command, "no/out.npy"))

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        if WINDOWS:  # to Wine it would be fatal
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    assert full in refusal(daemon.ctl(*command, "out.npy", preexec_fn=limit_files))
    assert files() == {"x.npy"}


def test_no_daemon_listening():
    np.save("x.npy", MATRIX)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        line = refusal(run(GPUCTL, "--server", address, "run", "copy", "x.npy", "-o", "out.npy"))
    assert f"cannot connect to {address}: Connection refused; start gpud" in line
    assert files() == {"x.npy"}


@pytest.mark.skipif("vulkan" not in BACKENDS, reason="needs the vulkan backend")
def test_a_dtype_that_the_device_lacks(start):
    daemon = start("--backends=vulkan,cpu", "--test-minimal-devices")
    np.save("x.npy", MATRIX / 2)
    line = refusal(daemon.ctl("run", "sum", "x.npy", "--device", "vulkan:0"))
    assert line.endswith("with --dtype f32, or use a --device that has f64: cpu:0")
    assert compute(daemon, "sum", "x.npy", "--dtype", "f32", device="vulkan:0") == 33
    line = refusal(daemon.ctl("run", "sum", "x.npy", "--dtype", "i32", "--device", "vulkan:0"))
    assert "--result-dtype i32" in line


def start_upload(daemon, stderr):
    """A run whose input comes through a pipe, and has only begun to."""
    command = [GPUCTL, "-s", daemon.address, "run", "copy", "/dev/stdin", "-o", "out.npy"]
    process = subprocess.Popen([*command, "-d", "cpu:0"], stdin=subprocess.PIPE, stderr=stderr)
    process.stdin.write(plain((10**6,)) + bytes(10**6))
    process.stdin.flush()
    return process


def test_a_slow_transfer_shows_progress_only_on_a_terminal(daemon):
    terminal, device = pty.openpty()
    for stderr in (device, subprocess.PIPE):
        process = start_upload(daemon, stderr)
        time.sleep(0.4)
        assert not process.communicate(bytes(3 * 10**6))[1]
        assert process.returncode == 0
    shown = os.read(terminal, 4096)
    assert b"upload [#" in shown
    assert shown.removesuffix(b"\x1b[?25h").endswith(b"\r\x1b[K")  # Wine shows the cursor again


def test_an_interrupted_run_leaves_no_file(daemon):
    process = start_upload(daemon, None)
    eventually(files)
    process.send_signal(INTERRUPTION)
    status = process.wait()
    assert WINDOWS or status == -signal.SIGTERM
    assert files() == set()
