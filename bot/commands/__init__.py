"""One module per group of commands. Each imports its room inside the command, so that `--help` is quick."""
