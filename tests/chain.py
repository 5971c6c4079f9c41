"""A corpus of small modules that tests edit at random. Whatever the edits, it compiles."""

from dataclasses import dataclass, field

from support import lakefile

PROOFS = ["by unfold {own}; omega", "by\n  unfold {own}\n  omega", "by simp only [{own}]; omega"]


@dataclass
class Part:
    imports: list[str] = field(default_factory=list)
    step: int = 1
    bound: int = 0
    proof: int = 0


def start():
    return {"A": Part(), "B": Part(["A"]), "C": Part(["B"]), "D": Part()}


def files(parts):
    found = {"lakefile.toml": lakefile("L")}
    for name, part in parts.items():
        own = f"f{name}"
        cited = "".join(f"have := grows{each} n; " for each in part.imports)
        found[f"L/{name}.lean"] = (
            "".join(f"import L.{each}\n" for each in part.imports)
            + f"def {own} (n : Nat) := n + {part.step} + {part.bound}\n"
            + f"theorem grows{name} (n : Nat) : n + {part.bound} < {own} n := {PROOFS[part.proof].format(own=own)}\n"
            + f"theorem uses{name} (n : Nat) : 0 < {own} n := by {cited}have := grows{name} n; omega\n"
        )
    return found


def edit(parts, kind, rng):
    """Changes `parts`, in which each module comes after its imports."""
    names = list(parts)
    name = rng.choice(names[1:])
    fresh = f"N{rng.randrange(10**6)}"
    if kind == "proof":
        parts[name].proof = (parts[name].proof + 1) % len(PROOFS)
    elif kind == "statement":
        parts[name].bound += 1
    elif kind == "definition":
        parts[name].step += 1
    elif kind == "imports":
        parts[name].imports = [] if parts[name].imports else [rng.choice(names[: names.index(name)])]
    elif kind == "leaf":
        del parts[names[-1]]
    elif kind == "add":
        parts[fresh] = Part([name])
    else:
        renamed = {name: fresh if kind == "rename" else None}
        for each in names:
            part = parts.pop(each)
            part.imports = [new for old in part.imports if (new := renamed.get(old, old))]
            if new := renamed.get(each, each):
                parts[new] = part
