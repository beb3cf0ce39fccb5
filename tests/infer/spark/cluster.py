"""Spark with executors that are real processes, and that nothing outside this machine can reach."""

import contextlib
import ipaddress
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pyspark

from support.jdks import QUICK_START

EXECUTORS = 2
# Few machines have this many, so it is not the engine's default.
TASK_CPUS = 3
PYSPARK = Path(pyspark.__file__).parent

_CONNECT_PORT = "spark.connect.grpc.binding.port"
_JVM_OPTIONS = f"{QUICK_START} -XX:+UseSerialGC"
_SETTINGS = {
    "master": f"local-cluster[{EXECUTORS},{TASK_CPUS},1024]",
    "task.cpus": TASK_CPUS,
    "task.maxFailures": 1,
    "scheduler.minRegisteredResourcesRatio": 1,
    # On a busy machine, a slow executor is not a lost one.
    "scheduler.maxRegisteredResourcesWaitingTime": "900s",
    "network.timeout": "900s",
    "worker.timeout": 900,
    "driver.host": "127.0.0.1",
    "driver.bindAddress": "127.0.0.1",
    "connect.grpc.binding.address": "127.0.0.1",
    "master.rest.enabled": "false",
    "ui.enabled": "false",
    # The master and the workers serve status pages regardless, on SPARK_LOCAL_IP.
    "ui.killEnabled": "false",
    "ui.showConsoleProgress": "false",
    "driver.extraJavaOptions": _JVM_OPTIONS,
    "executor.extraJavaOptions": _JVM_OPTIONS,
    "default.parallelism": EXECUTORS,
    "sql.shuffle.partitions": EXECUTORS,
    "sql.execution.arrow.maxRecordsPerBatch": 100,
}


def environment(home):
    """Makes a Spark home, so that nothing is written into the package."""
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(PYSPARK / name)
    (home / "RELEASE").touch()
    (home / "conf").mkdir()
    settings = _SETTINGS | {"sql.warehouse.dir": home / "warehouse", "local.dir": home / "local"}
    lines = [f"spark.{name} {value}\n" for name, value in settings.items()]
    (home / "conf/spark-defaults.conf").write_text("".join(lines))
    return {
        "SPARK_HOME": str(home),
        "SPARK_CONF_DIR": str(home / "conf"),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "NDBRIDGE_NUM_THREADS": "",
    }


def listeners(root):
    """The addresses that a process and its descendants listen on, and the executors among them."""
    addresses, executors = set(), set()
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(root), *psutil.Process(root).children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                for each in process.net_connections("inet"):
                    if each.status not in (psutil.CONN_LISTEN, psutil.CONN_NONE):
                        continue
                    address = ipaddress.ip_address(each.laddr.ip)
                    addresses.add(str(getattr(address, "ipv4_mapped", None) or address))
                    if any(word.endswith("ExecutorBackend") for word in process.cmdline()):
                        executors.add(process.pid)
    return addresses, executors


def assert_private(addresses, executors):
    assert (addresses, len(executors)) == ({"127.0.0.1"}, EXECUTORS)


def connect_server():
    """Settings for one on a free port, since another program may hold the usual one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        plugin = "org.apache.spark.sql.connect.SparkConnectPlugin"
        return {"spark.plugins": plugin, _CONNECT_PORT: probe.getsockname()[1]}


def connect_url(session):
    return f"sc://127.0.0.1:{session.conf.get(_CONNECT_PORT)}"


def submit(*arguments):
    """Runs an application to its end, watching its sockets."""
    addresses, executors = set(), set()
    command = [Path(os.environ["SPARK_HOME"], "bin/spark-submit"), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        driver = subprocess.Popen(command, stdout=log, stderr=log)
        while driver.poll() is None:
            more_addresses, more_executors = listeners(driver.pid)
            addresses |= more_addresses
            executors |= more_executors
            with contextlib.suppress(subprocess.TimeoutExpired):
                driver.wait(1)
        log.seek(0)
        assert driver.returncode == 0, log.read()
    assert_private(addresses, executors)
