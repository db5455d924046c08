"""Computes an article's features from its sentences: embeddings, concepts and rankings."""
