"""The Helm chart, against a real API server and its controllers. No node runs the pods."""

import base64
import json
import os
import subprocess
import urllib.request

import pytest
from machine import CHECKOUT, call
from programs import GPUCTL, Daemon, eventually, run

CHART = CHECKOUT / "containers/chart"
SERVER = "https://127.0.0.1:6443"
CONTROL_PLANE = [
    "etcd",
    "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --cert-dir=."
    " --advertise-address=192.0.2.1 --endpoint-reconciler-type=none --token-auth-file=tokens"
    f" --service-account-issuer={SERVER} --service-account-key-file=key"
    " --service-account-signing-key-file=key --service-cluster-ip-range=10.0.0.0/24",
    "kube-controller-manager --kubeconfig=config --leader-elect=false --secure-port=0"
    " --controllers=statefulset,serviceaccount,endpointslice",
]


def succeeds(*command):
    return run(*command).returncode == 0


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    assert call("ip", "-brief", "link", "show", "up").count("\n") == 1, "needs a network of its own"
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "tokens").write_text("token,admin,1,system:masters\n")
    call("openssl", "genrsa", "-out", folder / "key")
    os.environ |= {"KUBECONFIG": f"{folder}/config", "HOME": str(folder)}
    for setting in (
        f"set-cluster test --server={SERVER} --insecure-skip-tls-verify",
        "set-credentials admin --token=token",
        "set-context test --cluster=test --user=admin",
        "use-context test",
    ):
        call("kubectl", "config", *setting.split())

    processes = []
    try:
        for command in CONTROL_PLANE:
            with (folder / f"{command.split()[0]}.log").open("w") as log:
                processes.append(subprocess.Popen(command.split(), cwd=folder, stderr=log))
            if command != "etcd":
                eventually(lambda: succeeds("kubectl", "get", "--raw=/readyz"))
        call("kubectl", "label", "ns", "default", "pod-security.kubernetes.io/enforce=restricted")
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def install(release, *settings):
    options = [f"--set={setting}" for setting in ("image=gpud:cuda", *settings)]
    return call("helm", "upgrade", "--install", release, CHART, *options)


def get(*what):
    return json.loads(call("kubectl", "get", "--output=json", *what))


def pods_of(release, count):
    selector = f"--selector=app.kubernetes.io/instance={release}"
    return eventually(lambda: len(pods := get("pods", selector)["items"]) == count and pods)


def key_of(release):
    return base64.b64decode(get("secret", f"{release}-keys")["data"]["keys"]).decode()


def test_restricted_pods_ask_for_a_gpu_behind_a_headless_service():
    install("three", "replicas=3")
    service = get("service", "three")["spec"]
    assert service["clusterIP"] == "None"
    for pod in pods_of("three", 3):
        assert service["selector"].items() <= pod["metadata"]["labels"].items()
        (container,) = pod["spec"]["containers"]
        assert container["resources"]["requests"]["nvidia.com/gpu"] == "1"
        assert "--require=gpu" in container["args"]
        assert "--drain-time=60" in container["args"]
        assert pod["spec"]["terminationGracePeriodSeconds"] > 60


def test_the_notes_print_a_key_that_upgrades_keep():
    notes = install("kept")
    key = call("sh", "-c", notes.splitlines()[-1])
    install("kept", "replicas=2")
    pods_of("kept", 2)
    assert key_of("kept") == key


def test_a_secret_and_a_claim_may_be_asked_for():
    install("own", "existingSecret=mine", "persistence.enabled=true", "gpu.resource=amd.com/gpu")
    (pod,) = pods_of("own", 1)
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    assert volumes["keys"]["secret"]["secretName"] == "mine"
    assert volumes["state"]["persistentVolumeClaim"]["claimName"] == "state-own-0"
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"amd.com/gpu": "1"}
    assert not succeeds("kubectl", "get", "secret", "own-keys")


@pytest.mark.parametrize(("setting", "cause"), [("image=", "set image"), ("replica=2", "replica")])
def test_bad_values_are_refused(setting, cause):
    result = run("helm", "install", "bad", CHART, "--set=image=gpud", f"--set={setting}")
    assert result.returncode != 0
    assert cause in result.stderr


def test_a_daemon_with_a_pods_arguments_answers_its_probes(tmp_path):
    install("run", "gpu.count=0", "extraArgs={--backends=cpu}")
    (pod,) = pods_of("run", 1)
    (container,) = pod["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    (tmp_path / "keys").write_text(key_of("run"))
    arguments = [word.replace("/run/secrets/gpud", str(tmp_path)) for word in container["args"]]
    config = f"--config={CHECKOUT}/containers/gpud.toml"
    daemon = Daemon(tmp_path, config, f"--listen=0.0.0.0:{ports['gpud']}", *arguments)
    try:
        call(GPUCTL, f"--server=gpud://{key_of('run')}@127.0.0.1", "devices")
        scraped = {"port": "metrics", "path": "/metrics"}
        probes = [
            container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")
        ]
        for page in (*probes, scraped):
            url = f"http://127.0.0.1:{ports[page['port']]}{page['path']}"
            with urllib.request.urlopen(url, timeout=30) as response:
                assert response.status == 200
        assert pod["metadata"]["annotations"]["prometheus.io/port"] == str(ports["metrics"])
    finally:
        daemon.stop()
