"""More than one daemon."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import Daemon, in_namespaces, run

import gpud


@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2")
def test_clients_spread_evenly_and_pass_over_the_dead(tmp_path):
    script = Path(__file__).with_name("cluster.py")
    result = run(*in_namespaces("net", "mount"), sys.executable, script, tmp_path)
    assert result.returncode == 0, result.stderr
    first, second, third = "10.0.0.2", "10.0.1.2", "10.0.2.2"
    seen = json.loads(result.stdout)
    assert seen["at once"] == {first: 10, second: 10, third: 10}
    assert seen["beside a crowded one"] == {second: 6, third: 6}
    assert seen["after a kill"] == {second: 15, third: 15}
    assert seen["after a power cut"] == {third: 10}


def test_dask_splits_a_matmul_that_no_daemon_can_hold(tmp_path):
    pytest.importorskip("dask.array")
    from dask_matmul import matmul

    a, b = np.random.default_rng(0).integers(-4, 5, (2, 2000, 2000)).astype(np.float32)
    daemons = []
    try:
        for number in range(3):
            (folder := tmp_path / str(number)).mkdir()
            daemons.append(Daemon(folder, "--backends=cpu", "--max-memory=24"))
            gpud.list_devices(daemons[-1].address)
        with gpud.connect(daemons[0].address) as one, pytest.raises(gpud.OutOfMemoryError):
            (one.asarray(a) @ one.asarray(b)).numpy()

        product, tiles = matmul(a, b, ",".join(d.address for d in daemons), tile=512, workers=3)
    finally:
        for daemon in daemons:
            daemon.stop()
    np.testing.assert_array_equal(product, a @ b)
    assert set(tiles) == {daemon.address for daemon in daemons}
