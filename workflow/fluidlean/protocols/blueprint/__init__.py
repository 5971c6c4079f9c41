"""The blueprint protocol: one module for each statement, and solutions in files of their own."""
