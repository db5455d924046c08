"""The practice chat: a stand-in for Telegram on this computer, so that a study can be tried with no token."""
