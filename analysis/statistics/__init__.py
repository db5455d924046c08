"""From trials to estimates, intervals and sample sizes."""
