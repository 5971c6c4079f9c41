"""Tasks and answers go to the grader from here. Nothing in this folder decides credit."""
