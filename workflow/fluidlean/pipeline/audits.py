"""`fluidlean audit --reproduce` and `--independent`. Each works in an empty folder of its own."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from datetime import UTC, datetime
from pathlib import Path

import yaml

from fluidlean.core import machine
from fluidlean.core.build import Build
from fluidlean.core.files import key_of, sha256_of
from fluidlean.core.version import VERSION
from fluidlean.dataset import verify
from fluidlean.dataset.checks import Check
from fluidlean.dataset.diff.rebuilt import against_rebuild
from fluidlean.dataset.files import LOCAL
from fluidlean.dataset.reader import MANIFEST, Dataset, read
from fluidlean.dataset.report.audits import Audit
from fluidlean.grader.errors import FluidLeanError, InputError
from fluidlean.pipeline import config, launch, remembered
from fluidlean.protocols.recheck import Result, recheck_of
from fluidlean.toolchain.locations import public_url


class Auditor:
    def __init__(self, root: Path, source: str | None, cores: int | None) -> None:
        """Local paths and commands come from the auditor or from `root`'s own build, never from data/."""
        self._dataset, self._own = Dataset(root / "data"), next(iter(remembered.saved_builds(root)), None)
        self._faults, self._cores = list(verify.faults(self._dataset)), cores or machine.cores()
        manifest = self._dataset.manifest
        self._recheck = recheck_of(manifest)
        settings = {key: value for key, value in manifest.settings.items() if key not in LOCAL}
        settings |= self._recheck.located(manifest, source, self._own)
        if self._own and self._own.settings["cache"]:
            settings["cache"] = str(self._own.cache)
        try:
            self._settings = config.revive(settings)
        except InputError as error:
            raise InputError(f"The settings in {root / 'data' / MANIFEST} are no config: {error}") from None

    @contextmanager
    def _empty_build(self) -> Iterator[Build]:
        """It is kept, with its logs, only if the audit could not be finished."""
        root = Path(tempfile.mkdtemp(prefix="fluidlean-audit-")).resolve()
        try:
            with (root / "audit.log").open("w", encoding="utf-8") as log, redirect_stdout(log):
                yield Build(root, self._settings, root, root)
        except FluidLeanError as error:
            raise type(error)(f"{error}\nThe audit's folder is kept: {root}") from None
        except BaseException:
            shutil.rmtree(root, ignore_errors=True)
            raise
        shutil.rmtree(root, ignore_errors=True)

    def _run(self, name: str, work: Callable[[Build], Result]) -> Audit:
        with self._empty_build() as build:
            result = work(build)
        result.differences[:0] = self._faults
        source = public_url(self._settings.get("source", {}).get("url", "")) or "a local folder"
        date, manifest = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", sha256_of(self._dataset.folder / MANIFEST)
        return Audit(name, manifest, self._dataset.manifest.commit, source, VERSION, date, result)

    def _rebuild(self, build: Build) -> Result:
        (build.root / "config.yaml").write_text(yaml.safe_dump(build.settings), encoding="utf-8")
        gate, failed = build.results / "gate.json", []
        try:
            launch.build(build.root, str(build.root / "config.yaml"), [], self._cores, [])
        except FluidLeanError:  # What a failed check held back can still be compared.
            failed = (
                [each for each in read(gate, list[Check]) if each.state == "bad"] if gate.exists() else []
            )
            if not failed:
                raise
        result = against_rebuild(self._dataset, Dataset(build.staged))
        result.differences += [f"the rebuild fails a check: {each.text}" for each in failed]
        return result

    def reproduce(self) -> Audit:
        return self._run("audit --reproduce", self._rebuild)

    def sample(self, size: int, seed: str) -> Audit:
        modules = [module.name for module in self._dataset.modules() if module.cards]
        drawn = sorted(sorted(modules, key=lambda name: key_of(seed, name))[:size])
        name = f"audit --reproduce --sample {size} --seed {seed}"
        return self._run(name, lambda build: self._recheck.sample(build, self._dataset, drawn, self._cores))

    def independent(self, checkers: Sequence[str]) -> Audit:
        every = [*(self._own.settings["audit"].get("checkers", ()) if self._own else ()), *checkers]
        work = self._recheck.independent
        return self._run("audit --independent", lambda build: work(build, self._dataset, every, self._cores))
