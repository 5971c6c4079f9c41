"""Single-card tasks for trainers and evaluators. Each file needs the extra of its own name."""
