"""The edges: command line, settings, Telegram and the practice chat."""
