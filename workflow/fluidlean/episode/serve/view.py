"""What an agent's local shell sees, and its caps. An episode's folder holds `workspace` and `tmp`."""

import subprocess
from pathlib import Path

from fluidlean.core import machine
from fluidlean.episode.serve.catalog import Settings
from fluidlean.episode.serve.site import PAPERS, WORKSPACE
from fluidlean.grader import bubblewrap
from fluidlean.grader.errors import Fault
from fluidlean.grader.kit import Kit
from fluidlean.grader.tool import search_path
from fluidlean.judge.confine import sandbox
from fluidlean.prompts.workspace import write_workspace

GB = 1 << 30
# Not all of /usr: containers keep projects in /usr/src and /usr/local.
_PROGRAMS = ("/bin", "/usr/bin", "/usr/libexec", "/usr/share", "/etc/alternatives")
_TOOLCHAIN, _PACKAGES, _PACKAGES_LINK = "/opt/lean", "/opt/packages", ".lake/packages"
# What Lean maps of a module.
_MAPPED = (".olean", ".server", ".private", ".ir")


class View:
    def __init__(self, dir: Path, kit: Kit, settings: Settings) -> None:
        self._dir, self.kit, self._settings, self._runtime = dir.resolve(), kit, settings, kit.runtime(True)
        if not self._runtime.bwrap:
            raise Fault(f"An agent's shell needs bubblewrap. {bubblewrap.why_not()}")
        self._bwrap, self.disk = self._runtime.bwrap, int(settings.disk_gb * GB)
        # The cap on data counts the compiled modules, which Lean maps as private and writable.
        roots = search_path(self._runtime)
        mapped = (path for root in roots for path in root.rglob("*") if path.suffix in _MAPPED)
        self._data = settings.memory_gb * GB + sum(path.stat().st_size for path in mapped)
        self.environment = {
            "PATH": f"{_TOOLCHAIN}/bin:/usr/bin:/bin",
            "HOME": "/tmp",
            "LANG": "C.UTF-8",
            "LEAN_NUM_THREADS": str(min(settings.cpus, machine.cores())),
            # As in the grader, so that a proof overflows the stack in both places or in neither.
            "LEAN_STACK_SIZE_KB": str(kit.limits.stack_mb * 1024),
        }

    def furnish(self, task_id: str, folder: Path) -> None:
        """The workspace's link to the dependencies leads to where the shell has them."""
        (folder / "tmp").mkdir()
        write_workspace(self.kit, task_id, folder / "workspace")
        if (link := folder / "workspace" / _PACKAGES_LINK).is_symlink():
            link.unlink()
            link.symlink_to(_PACKAGES)

    def command(self, folder: Path) -> list[str]:
        """The bubblewrap words to put before a program. Later mounts cover earlier ones."""
        prefix, scratch = self._runtime.prefix, str(folder / "tmp")
        words = [str(self._bwrap), "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        words += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev", "--bind", scratch, "/tmp"]
        # /dev is memory, which no cap would count.
        words += ["--bind", scratch, "/dev/shm", "--remount-ro", "/dev"]
        system = [Path(path) for path in (*sandbox.SYSTEM_LIBRARIES, *_PROGRAMS)]
        for path in system:
            words += ["--ro-bind-try", str(path), str(path)]
        # The build's folder has the original proofs, wherever it lies.
        for path in (path for path in system if self._dir.is_relative_to(path.resolve())):
            words += ["--tmpfs", str(path / self._dir.relative_to(path.resolve()))]
        # Not at their own paths: those may lie under /tmp, where the agent could put a link in the way.
        words += ["--ro-bind", str(prefix), _TOOLCHAIN]
        words += ["--ro-bind-try", str((self.kit.root / "workspace" / _PACKAGES_LINK).resolve()), _PACKAGES]
        if (prefix / "src").is_dir():  # A corpus made from Lean's own library has its proofs there.
            words += ["--tmpfs", f"{_TOOLCHAIN}/src"]
        papers = "papers" if (self._dir / "kit.json").exists() else "build/papers"
        words += ["--ro-bind-try", str(self._dir / papers), PAPERS]
        return [*words, "--bind", str(folder / "workspace"), WORKSPACE, "--chdir", WORKSPACE]

    def caps(self, used: int) -> str:
        """For bash. With the disk used up, a command can still read and delete."""
        room = max(0, self.disk - used)
        limits = {"c": 0, "d": self._data >> 10, "f": room >> 10, "u": self._settings.processes}
        # One by one, since a lower limit of the server's own stands. Out of memory, the server dies last.
        each = "; ".join(f"ulimit -{flag} {value}" for flag, value in limits.items())
        return f"{{ {each}; echo 1000 > /proc/self/oom_score_adj; }} 2>/dev/null"

    def caps_processes(self) -> bool:
        """Linux exempts root from the limit. Before 5.14 it counts the user's other processes too."""
        bash = [*sandbox.command(self._bwrap, [Path("/bin")], []), "/bin/bash", "-c"]
        scripts = (f"ulimit -u {limit}; exec /bin/sh -c '(:) && :'" for limit in (3, 1))
        roomy, tight = (subprocess.run([*bash, script], capture_output=True).returncode for script in scripts)
        return roomy == 0 and tight != 0
