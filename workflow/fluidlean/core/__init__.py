"""Errors, files, hashes and locks. It uses the standard library alone."""
