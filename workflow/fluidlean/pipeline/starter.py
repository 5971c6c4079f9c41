"""`fluidlean init`: a starter config, from a repository's lakefile."""

import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import yaml

from fluidlean.core.build import Build
from fluidlean.core.errors import InputError
from fluidlean.pipeline import config
from fluidlean.toolchain import lakefile, source
from fluidlean.toolchain.toolchain import prepare


def starter(url: str, revision: str) -> str:
    here = Build(Path.cwd(), config.resolve({"protocol": "blueprint"}), Path.cwd(), Path.cwd())
    address = source.address(here, url)
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(StringIO()):
        clone = Path(scratch) / "clone"
        commit = source.clone(address, revision, clone)
        name = source.toolchain_name(clone)
        libraries = list(lakefile.libraries(clone, lambda: prepare(name, here.cache, sandbox=False)))
    if not libraries:
        raise InputError("The repository's lakefile has no lean_lib.")

    def entry(key: str, value: object) -> str:
        return yaml.safe_dump({key: value}, sort_keys=False, allow_unicode=True)

    return (
        f"# Build with `fluidlean build --config FILE`. The repository uses {name.split()[0]}.\n"
        + entry("source", {"url": address, "commit": commit})
        + "# Remove any library that holds `sorry`, tests, or copies of the others' theorems.\n"
        + entry("libraries", libraries)
        + "# Modules whose import closures become tasks.\n"
        + entry("closures", [])
    )
