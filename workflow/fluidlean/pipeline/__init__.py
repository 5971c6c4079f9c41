"""What the rules call: the config, the launcher, stages and progress."""
