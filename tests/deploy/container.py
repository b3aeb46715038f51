"""Runs an image of buildah's as an engine would, with only unshare, mount and chroot. It needs root."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

import psutil

from tests.deploy.tools import run
from tests.service.harness import PATIENCE, wait_for

# The root is read-only, and has no /dev/shm. The volume /state starts as a copy of the image's folder.
START = """set -e
root=$1 temp=$2 data=$3 user=$4
shift 4
mount --bind -o ro "$root" "$root"
mount --bind "$temp" "$root/tmp"
cp -a "$root/state" "$temp.state"
mount --bind "$temp.state" "$root/state"
mount --bind "$data" "$root/mnt"
mount -t proc proc "$root/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
cp -a /dev/null /dev/urandom "$root/dev"
exec setpriv --no-new-privs chroot --userspec="$user" "$root" "$@"
"""


def first_process(container):
    """Process 1 inside a container that is running."""
    return wait_for(psutil.Process(container.pid).children, "the container")[0]


class Image:
    def __init__(self, name, folder):
        """`data` is a folder that containers may write to, as /mnt."""
        self.config = json.loads(run("buildah", "inspect", "--type=image", name))["Docker"]["config"]
        self._container = run("buildah", "from", "--pull-never", name).strip()
        self.root = Path(run("buildah", "mount", self._container).strip())
        self._folder, self.data = folder, folder / "data"
        self.data.mkdir()
        self.data.chmod(0o777)

    def close(self):
        run("buildah", "rm", self._container)

    @contextlib.contextmanager
    def start(self, *command, user=None, **env):
        """Yields the process outside, with a `log` method."""
        temp = Path(tempfile.mkdtemp(dir=self._folder))
        temp.chmod(0o1777)
        variables = [*self.config["Env"], *(f"{name}={value}" for name, value in env.items())]
        inside = ["/usr/bin/env", "-i", "-C", self.config["WorkingDir"], *variables, *command]
        places = [self.root, temp, self.data, user or self.config["User"]]
        with temp.with_suffix(".log").open("w") as log:
            arguments = ["unshare", "--mount", "--pid", "--fork", "sh", "-c", START, "-", *places, *inside]
            process = subprocess.Popen(arguments, stdout=log, stderr=log)
        process.log = temp.with_suffix(".log").read_text
        try:
            yield process
        finally:
            if process.poll() is None:
                first_process(process).kill()
            process.wait(PATIENCE)

    def run(self, *command, **options):
        """Returns the exit status and the output."""
        with self.start(*command, **options) as process:
            return process.wait(PATIENCE), process.log()
