"""`forecast`: signs that a reader will accept a sentence, a coefficient for each, and a plan for their time."""
