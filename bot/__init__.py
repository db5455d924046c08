"""The program that people run: its command line and settings, and the Telegram, browser and practice channels."""
