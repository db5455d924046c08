"""States, events and screens. Nothing here does I/O or reads a clock."""
