"""The published dataset in the formats that trainers read."""

# Each format, and what it needs besides the published dataset.
FORMATS = {"parquet": [], "harbor": [hashes("images")], "proofs": [hashes("mend")]}

for form, needs in FORMATS.items():

    rule:
        """Write one format, search it for leaks, and only then put it in place."""
        name:
            form
        input:
            hashes("gate"),
            needs,
            code("release/exports", "release/leaks", "release/credit", "protocols/leaks", *GRADER),
            whole(form),
        output:
            hashes(form),
        params:
            key=key("exports", "leaks", "serve"),
        resources:
            mem_mb=memory(1),
        log:
            f"build/logs/{form}.log",
        benchmark:
            f"build/benchmarks/{form}.tsv"
        shell:
            stage(f"release.exports.{form}:write", also=[f"build/exports/{form}"])


rule exports:
    input:
        [hashes(form) for form in BUILD.settings["exports"]["formats"]],
