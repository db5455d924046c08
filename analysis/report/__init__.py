"""Figures, tables and prose, and the page that holds them."""
