"""A Telegram for tests and benchmarks, the people who use it, and the bot as a process of its own."""
