"""The kinds of dataset."""
