"""Servers and scripted people for the tests and the benchmarks."""
