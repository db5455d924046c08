"""The paper's simulated reader, its score, and the oracles that know the reader."""
