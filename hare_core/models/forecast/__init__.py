"""The `forecast` model: `features` describes each sentence, `model` predicts accepts, and `plan` picks sentences."""
