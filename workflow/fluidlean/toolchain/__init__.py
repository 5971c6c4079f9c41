"""Lean, Lake, a repository's dependencies and our compiled tool."""
