"""The record of a study, on SQLite or PostgreSQL. Only this package knows SQL."""
