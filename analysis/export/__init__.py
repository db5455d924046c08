"""An export folder, read back and checked."""
