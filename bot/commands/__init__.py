"""One command to a file: options in, a call down, text out. bot/cli.py imports only the one that was typed."""
