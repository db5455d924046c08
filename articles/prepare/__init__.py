"""From sentences to embeddings, concepts and rankings."""
