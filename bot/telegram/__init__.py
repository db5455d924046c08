"""Telegram's side of a tap: updates come in through `intake`, and screens go out through `sender`."""
