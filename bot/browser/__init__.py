"""The study as web pages, which work as plain HTML forms and are improved by a script. Start at channel.py."""
