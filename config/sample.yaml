# The bundled sample: a lattice gas and the heat equation, in the shape of NavierStokesAndEuler.
source: {url: "bundled:sample", commit: HEAD}
libraries: [Gas, Diffusion]   # Challenges is left out
closures: [Gas.Solution, Diffusion.PaperResults]
split:
  variant_suffixes: [NoOptions, Investigation]
  train_only: [Gas.Square]
expect: {cards: 259, graded: 259, module_tasks: 14}
# The stock list without `aesop`, which the sample does not import, and `exact?`, which takes seconds.
baseline: {cards: 60, tactics: [rfl, decide, simp, simp_all, omega, grind], shards: 2}
exports: {license: MIT}
