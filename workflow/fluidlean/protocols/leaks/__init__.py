"""Finds the original proofs in other text. The stubs and the leak gate both search with it."""
