"""A real Dask scheduler with two worker processes, and an S3 server, all on loopback."""

import json
import os
import subprocess
import sys
import time

import pytest
from planted import plant
from support import free_port, refusal, run_json, started, wait_until

distributed = pytest.importorskip("distributed")
pytest.importorskip("moto")
PATTERN = ["--path-pattern", "{host}/{service}/*"]


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """The environment that reaches it, and the report of a local run over the same files."""
    import boto3

    top, port = tmp_path_factory.mktemp("fleet"), free_port()
    for host in range(6):
        plant(top, f"web{host}", 60, 400)
    env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    env |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "*", "no_proxy": "*"}
    with (
        started([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], port=port),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in env.items():
            patch.setenv(name, value)
        client = boto3.client("s3")
        client.create_bucket(Bucket="logs")
        for path in top.rglob("*.gz"):
            client.put_object(Bucket="logs", Key=str(path.relative_to(top)), Body=path.read_bytes())
        yield json.loads(json.dumps(run_json("analyze", top, *PATTERN)).replace(str(top), "s3://logs"))


@pytest.fixture
def cluster(bucket, tmp_path):
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    worker = [*dask, "worker", address, *local, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
    with (
        started([*dask, "scheduler", "--port", port, *local], port=port),
        started(worker) as first,
        started(worker) as second,
        distributed.Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        yield address, client, {process.pid: process for process in (first, second)}


def test_urls_are_read_without_a_cluster(bucket):
    assert bucket["incidents"] > 50
    assert run_json("analyze", "s3://logs", *PATTERN) == bucket
    assert "no such file" in refusal("analyze", "s3://logs/none")


def test_cluster_gives_the_local_result_also_when_a_worker_is_killed(bucket, cluster):
    address, client, workers = cluster
    arguments = ["analyze", "s3://logs/", *PATTERN, "--scheduler", address]
    assert run_json(*arguments) == bucket
    pids = client.run(os.getpid)
    running = subprocess.Popen([sys.executable, "-m", "diag", *arguments, "--json"], stdout=subprocess.PIPE)
    busy = wait_until(
        lambda: [worker for worker, keys in client.processing().items() if any("sift" in key for key in keys)], step=0
    )
    workers[pids[busy[0]]].kill()
    assert json.loads(running.communicate(timeout=120)[0]) == bucket
    time.sleep(0.2)
    assert len(client.nthreads()) == 1


def test_absent_scheduler_is_one_line(tmp_path, monkeypatch):
    import diag

    monkeypatch.setattr("diag.archive.cluster.CONNECT_SECONDS", 0.3)
    (tmp_path / "a.log").write_text("hello\n")
    with pytest.raises(diag.InputError, match="check the address"):
        diag.analyze(tmp_path, scheduler=f"tcp://127.0.0.1:{free_port()}")


def test_tls_without_certificates_is_one_line(tmp_path):
    (tmp_path / "a.log").write_text("hello\n")
    assert "no certificates" in refusal("analyze", tmp_path, "--scheduler", f"tls://127.0.0.1:{free_port()}")


def test_cancelled_work_is_not_blamed_on_a_worker(tmp_path, monkeypatch):
    import diag

    def cancelling(futures, loop):
        futures[0].cancel()
        return futures

    monkeypatch.setattr(distributed, "as_completed", cancelling)
    (tmp_path / "a.log").write_text("hello\n")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options, dashboard_address="127.0.0.1:0") as local,
        pytest.raises(diag.InputError, match="went away or cancelled"),
    ):
        diag.analyze(tmp_path, scheduler=local.scheduler_address)
