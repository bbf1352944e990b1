"""Three daemons, each in a network namespace. test_cluster.py isolates and runs this."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from programs import Daemon

import gpud

KEY = "c" * 40
HOSTS = [f"10.0.{number}.2" for number in range(3)]


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


def start_host(folder, number):
    (folder := folder / str(number)).mkdir()
    arguments = "--backends=cpu", "--listen=0.0.0.0", "--drain-time=0"
    daemon = Daemon(folder, *arguments, env={"GPUD_KEYS": KEY}, wrapper=["unshare", "--net"])
    inside = f"nsenter --target {daemon.process.pid} --net ip"
    shell(f"""
        ip link add to{number} type veth peer name eth0 netns {daemon.process.pid}
        ip address add 10.0.{number}.1/24 dev to{number}
        ip link set to{number} up
        {inside} address add {HOSTS[number]}/24 dev eth0
        {inside} link set eth0 up""")
    return daemon


def served(address, count):
    """So many clients connect at once, and stay."""

    def client(number):
        device = gpud.connect(address, "cpu:0")
        assert (device.asarray([number]) + 1).item() == number + 1
        return device

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(client, range(count)))


def spread(devices):
    return Counter(device.address.removesuffix(":4783") for device in devices)


def main(folder):
    (folder / "hosts").write_text("".join(f"{host} pool\n" for host in HOSTS))
    shell(f"ip link set lo up; mount --bind '{folder}/hosts' /etc/hosts")
    by_name, by_list = f"gpud://{KEY}@pool", f"gpud://{KEY}@{','.join(HOSTS)}"
    daemons, seen = [], {}
    try:
        daemons += (start_host(folder, number) for number in range(3))
        for host in HOSTS:
            gpud.list_devices(f"gpud://{KEY}@{host}")

        clients = served(by_name, 30)
        seen["at once"] = spread(clients)
        clients += served(f"gpud://{KEY}@{HOSTS[0]}", 6)
        seen["beside a crowded one"] = spread(later := served(by_list, 12))

        daemons[0].process.kill()
        daemons[0].process.wait()
        seen["after a kill"] = spread(served(by_name, 30))
        shell(f"nsenter --target {daemons[1].process.pid} --net ip address flush dev eth0")
        seen["after a power cut"] = spread(served(by_list, 10))
        assert all(gpud.sum(one.ones(2)).item() == 2 for one in later if HOSTS[2] in one.address)
    finally:
        for daemon in daemons:
            daemon.process.kill()
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
