"""Trying models without spending volunteers: on simulated readers, and on labels already given."""
