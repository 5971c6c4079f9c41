"""The stage that finds the corpus's own Lean, and compiles our tool for it."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from fluidlean.core import machine, shipped
from fluidlean.core.build import Build
from fluidlean.core.code import tool_source
from fluidlean.core.files import key_of, read_json, read_record, write_json
from fluidlean.core.locks import lock
from fluidlean.core.store import Key, Store
from fluidlean.grader.bubblewrap import require_linux
from fluidlean.grader.errors import Fault, FluidLeanError, InputError
from fluidlean.grader.pristine import PLACEHOLDER_MODULE, compiled_files
from fluidlean.grader.tool import Runtime
from fluidlean.toolchain import conda, versions

OFFICIAL = "leanprover/lean4:"
TOOL = "fluidlean-tool"


class Lean(Struct, frozen=True):
    name: str
    prefix: Path

    @property
    def search_path(self) -> str:
        return os.pathsep.join([str(self.prefix / "bin"), *os.get_exec_path()])

    def lake(
        self,
        project: Path,
        *arguments: str,
        doing: str,
        error: type[FluidLeanError] = InputError,
        environment: Mapping[str, str] | None = None,
    ) -> str:
        """Lake's standard output. If it fails, raises `error` with what it was `doing` and Lake's errors."""
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("LEAN_PATH", "LEAN_SYSROOT")
        }
        ours = {
            "PATH": self.search_path,
            # Lake would count the host's cores, not the container's.
            "LEAN_NUM_THREADS": os.environ.get("LEAN_NUM_THREADS") or str(machine.cores()),
            "GIT_TERMINAL_PROMPT": "0",
            # A shared artifact cache would keep .olean files where neither the sandbox nor an image has them.
            "LAKE_ARTIFACT_CACHE": "false",
        }
        print(f"{project}$ lake {' '.join(arguments)[:500]}", flush=True)
        done = subprocess.run(
            [self.prefix / "bin" / "lake", *arguments],
            cwd=project,
            env={**inherited, **ours, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        print(done.stdout[-20_000:], done.stderr[-20_000:], sep="", flush=True)
        if done.returncode:
            lines = (done.stdout + done.stderr).splitlines()
            errors = [line for line in lines if "error:" in line or "fatal:" in line][:4] or lines[-4:]
            raise error("\n".join([f"Lake failed to {doing}:", *(f"  {line[:400]}" for line in errors)]))
        return done.stdout

    def lean_path(self, project: Path, doing: str) -> list[Path]:
        """Where the project's modules and its dependencies' are, once they are compiled."""
        search = self.lake(project, "env", "printenv", "LEAN_PATH", doing=doing).splitlines()[-1]
        return [(project / folder).resolve() for folder in search.split(os.pathsep)]


class Toolchain(Lean, frozen=True):
    """With our tool, compiled for it."""

    tool: Path
    # The folder of the placeholder module's .olean files.
    placeholder: Path
    bwrap: Path | None
    # Covers Lean's version and the tool's source.
    key: str

    @classmethod
    def load(cls, build: Build) -> "Toolchain":
        return read_record(build.work / "toolchain.json", cls)

    def save(self, build: Build) -> None:
        write_json(build.work / "toolchain.json", self)

    def runtime(self, lean_path: Iterable[Path] = ()) -> Runtime:
        """With no sandbox: for the repository's own code, which its lakefile could run anyway."""
        return Runtime(self.prefix, self.tool, tuple(lean_path))


def _ask(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, cwd="/")
    if done.returncode:
        raise Fault(f"{Path(command[0]).name} said: {' '.join(done.stderr.split())[-300:]}")
    return done.stdout.strip()


def _from_elan(name: str, version: str, cache: Path) -> Path:
    home = Path(os.environ.get("ELAN_HOME") or "~/.elan").expanduser()
    elan = shutil.which("elan") or shutil.which(home / "bin" / "elan")
    if not elan:
        raise Fault("elan is not installed")
    return Path(_ask(elan, "run", "--install", name, "lean", "--print-prefix").splitlines()[-1])


def _from_path(name: str, version: str, cache: Path) -> Path:
    lean = shutil.which("lean")
    if not lean:
        raise Fault("there is no lean on the PATH")
    return Path(_ask(lean, "--print-prefix"))


def _from_conda(name: str, version: str, cache: Path) -> Path:
    if not version.replace(".", "").replace("-rc", "").isdecimal():
        raise Fault("conda-forge has only numbered releases")
    return conda.install(f"lean4=={version.replace('-', '')}", cache / "conda" / f"lean4-{version}")


def locate(name: str, cache: Path) -> Path:
    """The prefix of exactly the toolchain that a lean-toolchain file names."""
    versions.require(name)
    version = name.removeprefix(OFFICIAL).removeprefix("v")
    reasons = []
    for find in (_from_elan, _from_path, _from_conda):
        try:
            prefix = find(name, version, cache)
            found = _ask(prefix / "bin" / "lean", "--short-version")
        except (Fault, OSError) as error:
            reasons.append(str(error))
            continue
        # Only elan knows what a nightly's or a fork's name stands for.
        if found == version or (find is _from_elan and not version[:1].isdecimal()):
            versions.require(found)
            return prefix.resolve()
        reasons.append(f"{prefix} is Lean {found}")
    raise InputError(
        f"The build needs the toolchain {name}, which cannot be had: {'; '.join(reasons)}.\n"
        f"Install elan (https://github.com/leanprover/elan) and run `elan toolchain install {name}`, "
        "or put that version's lean on the PATH. To try another version, set source.toolchain."
    )


def compile_tool(lean: Lean, project: Path, folder: Path) -> None:
    """`project` is kept between versions of the tool, so that Lake compiles only what changed."""
    with lock(project.with_name("lock")):
        for library in project.glob("[!.]*/"):
            shutil.rmtree(library)
        for source in (shipped.PACKAGE / each for each in shipped.LEAN):
            shutil.copytree(source, project, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".lake"))
        lean.lake(project, "build", doing=f"compile FluidLean's tool on {lean.name}", error=Fault)
        built = project / ".lake" / "build"
        shutil.copy(built / "bin" / TOOL, folder)
        (folder / "placeholder").mkdir()
        for path in compiled_files(built / "lib" / "lean", PLACEHOLDER_MODULE):
            shutil.copy(path, folder / "placeholder")


def _bubblewrap(cache: Path) -> Path | None:
    """Without one, seccomp and Landlock confine Lean."""
    if found := shutil.which("bwrap"):
        return Path(found)
    with suppress(Fault):
        return conda.install("bubblewrap", cache / "conda" / "bubblewrap") / "bin" / "bwrap"
    return None


def _tool_entry(lean: Lean, cache: Path) -> tuple[Store, Key]:
    version = _ask(lean.prefix / "bin" / "lean", "--version")
    tools = Store(cache / "tools" / key_of(version, str(lean.prefix))[:16])
    return tools, Key(key_of(version, tool_source()))


def has_tool(lean: Lean, cache: Path) -> bool:
    tools, key = _tool_entry(lean, cache)
    return bool(tools.get(key, bool))


def prepare(name: str, cache: Path, sandbox: bool) -> Toolchain:
    require_linux()
    lean = Lean(name, locate(name, cache))
    tools, key = _tool_entry(lean, cache)
    bwrap = _bubblewrap(cache) if sandbox else None
    folder = tools.folder(key, partial(compile_tool, lean, tools.root / "project"))
    return Toolchain(name, lean.prefix, folder / TOOL, folder / "placeholder", bwrap, key)


def run(build: Build) -> None:
    name = read_json(build.work / "source.json")["toolchain"]
    prepare(name, build.cache, build.settings["grading"]["sandbox"]).save(build)
