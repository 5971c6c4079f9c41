"""The stage that writes a Hugging Face dataset: Parquet tables and their card."""

from collections.abc import Mapping
from typing import Any

import yaml

from fluidlean.briefing.prompt import card_prompt
from fluidlean.core.build import Build
from fluidlean.core.files import read_json
from fluidlean.grader.kit import CARD_TASK, Kit
from fluidlean.release.credit import Credit
from fluidlean.release.exports.folder import gated, write_files
from fluidlean.release.exports.markdown import credit_section, plain
from fluidlean.release.exports.tables import write_table
from fluidlean.release.rows import rows
from fluidlean.release.verify import schema_of

TABLES = {
    "cards": "A theorem: its statement, context, height and citations",
    "prompts": "A single-card task, with a prompt that needs no file system",
    "tasks": "A task for an agent with a workspace",
    "modules": "A module, with its source as a stub",
}
FILES = {"cards": "cards.json.gz", "tasks": "tasks.json", "modules": "modules.json.gz"}
# The columns that a prompt's row takes from its card.
SHARED = ("uid", "name", "module", "height", "split")


def write(build: Build) -> None:
    kit, credit = Kit.open(build.root), Credit.of(build)
    paths = {table: build.data / file for table, file in FILES.items()}
    columns = {table: schema_of(path, kit.protocol)["items"]["properties"] for table, path in paths.items()}
    columns["prompts"] = {"id": {}, **{name: columns["cards"][name] for name in SHARED}, "prompt": {}}
    prompts = (
        card | {"id": CARD_TASK + card["uid"], "prompt": card_prompt(kit, card["uid"])}
        for card in rows(paths["cards"])
        if card["graded"]
    )
    contents = {"prompts": prompts, **{table: rows(path) for table, path in paths.items()}}
    with gated(build, "parquet", for_agents=False) as folder:
        sizes = {table: write_table(folder / table, columns[table], contents[table]) for table in TABLES}
        filled = {table: splits for table, splits in sizes.items() if splits}
        card = dataset_card(credit, read_json(build.data / "manifest.json")["toolchain"], filled)
        write_files(folder, {**credit.documents(), "README.md": card})


def dataset_card(credit: Credit, toolchain: str, sizes: Mapping[str, Mapping[str, int]]) -> str:
    """`sizes` has the rows of each table in each split."""
    configs: list[dict[str, Any]] = [
        {
            "config_name": table,
            "data_files": [
                {"split": name, "path": f"{table}/{name}.parquet"}
                for name in ("train", "test")
                if name in splits
            ],
        }
        for table, splits in sizes.items()
    ]
    for config in configs[:1]:
        config["default"] = True
    header = {
        "pretty_name": credit.title,
        "license": credit.license.lower() if credit.license else "other" if credit.files else "unknown",
        "task_categories": ["text-generation"],
        "tags": ["lean4", "theorem-proving", "reinforcement-learning"],
        "configs": configs,
    }
    lines = "".join(
        f"| `{table}` | {TABLES[table]} | {splits.get('train', 0):,} | {splits.get('test', 0):,} |\n"
        for table, splits in sizes.items()
    )
    return f"""---
{yaml.safe_dump(header, sort_keys=False)}---

# {plain(credit.title)}

Lean 4 proof tasks ({plain(toolchain)}), built by FluidLean. A card is a theorem whose proof was replaced
with a placeholder. The original proofs are not here. A card is `graded` if its original proof earned
credit from FluidLean's grader and no setting excludes it.

| Config | One row is | Train | Test |
|---|---|--:|--:|
{lines}
```python
prompts = datasets.load_dataset("path/to/this/folder", "prompts", split="train")
```

To score an answer, run `fluidlean grade --task ID FILE` in the dataset's image or its build's folder.

## Limits

- `cites`, `height` and `proof_lines` describe the original proofs. They are hints: do not show them to
  a model that is being tested.
- A task that `spans_split` holds cards of both splits. Train tasks may show test statements, without proofs.
- If the corpus is public, a model may have seen its proofs in pretraining.

{credit_section(credit)}"""
