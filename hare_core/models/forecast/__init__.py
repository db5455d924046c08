"""The `forecast` model.

`features` and `audience` describe each sentence, `model` predicts which will be accepted, and `plan` picks those to
show. `fitting` learns the model's coefficients from people's labels.
"""
