"""One module for each `hare` command, and a few that they share. bot/cli.py imports only the command that is run."""
