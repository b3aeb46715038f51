"""A real PostgreSQL and a real S3-compatible store, on loopback."""

import contextlib
import glob
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx

from tests.deploy.tools import find
from tests.service.harness import wait_for


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Postgres:
    def __init__(self):
        programs = max(glob.glob("/usr/lib/postgresql/*/bin"), default=None) or Path(find("pg_ctl")).parent
        self._program, self._folder, (self._port,) = f"{programs}/pg_ctl", tempfile.mkdtemp(), free_ports(1)
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self.url = f"postgresql://alignd:secret-word@127.0.0.1:{self._port}/postgres"
        self._control("init", "-o", "--username=alignd --auth=trust --no-sync --encoding=UTF8")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        self._control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k {self._folder}")

    def crash(self):
        self._control("stop", "-m", "immediate")

    def _control(self, *arguments):
        command = [self._program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def bucket(folder):
    """Gives the variables with which a server reaches it. As with Compose, its first file makes the bucket."""
    names = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = {"AWS_ACCESS_KEY_ID": "access", "AWS_SECRET_ACCESS_KEY": "secret"}
    command = [
        find("weed"),
        "server",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        f"-dir={folder}",
        "-master.telemetry=false",
    ]
    command += ["-s3", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
    command += [f"{name}={port}" for name, port in ports.items()]

    def is_ready():
        assert weed.poll() is None, (folder / "log").read_text()[-3000:]
        with contextlib.suppress(httpx.TransportError), httpx.Client(trust_env=False) as http:
            made = http.post(f"http://127.0.0.1:{ports['-filer.port']}/first", files={"file": bytes(9000)})
            return made.is_success and http.get(f"http://127.0.0.1:{ports['-s3.port']}/healthz").is_success
        return False

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=os.environ | keys, stdout=log, stderr=log) as weed,
    ):
        try:
            wait_for(is_ready, "the bucket")
            yield {
                "ALIGND_JOBS_STORAGE": "s3://speech/jobs",
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}",
                **keys,
            }
        finally:
            weed.kill()
