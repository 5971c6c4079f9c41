"""Runs commands in an unpacked image under bubblewrap: as the image's user, with no network."""

import json
import os
import shutil
import subprocess
from pathlib import Path

WRITABLE = ("workspace", "tmp", "home/agent", "logs", "tests")
# Under root the image's files keep their owners, so a user who is really not root tests their modes too.
UNPRIVILEGED = {"user": 1000, "group": 1000, "extra_groups": []} if os.geteuid() == 0 else {}


class Container:
    """`image` holds rootfs/ and config.json. What the container writes goes to `state`."""

    def __init__(self, image, state):
        self.image, self.state = Path(image), Path(state)
        for name in WRITABLE:
            (self.state / name).mkdir(parents=True, exist_ok=True)
            if UNPRIVILEGED:
                os.chown(self.state / name, 1000, 1000)

    def path(self, inside):
        return self.state / str(inside).lstrip("/")

    def run(self, command):
        config = json.loads((self.image / "config.json").read_text())["config"]
        user, group = config["User"].split(":")
        words = [
            # The build's own copy is in a cache that another user may not enter.
            shutil.which("bwrap") or self.image / "rootfs/opt/tools/bin/bwrap",
            "--unshare-all",
            "--unshare-user",
            "--uid",
            user,
            "--gid",
            group,
            "--cap-drop",
            "ALL",
        ]
        for path in (self.image / "rootfs").iterdir():
            kind, source = ("--symlink", path.readlink()) if path.is_symlink() else ("--ro-bind", path)
            words += [kind, source, f"/{path.name}"]
        for name in WRITABLE:
            words += ["--bind", self.state / name, f"/{name}"]
        words += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/", "--die-with-parent", "--clearenv"]
        for setting in config["Env"]:
            words += ["--setenv", *setting.split("=", 1)]
        words += ["--chdir", config["WorkingDir"], "bash", "-c", command]
        return subprocess.run(
            words,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            timeout=600,
            cwd="/",
            **UNPRIVILEGED,
        )

    def output(self, command):
        done = self.run(command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
