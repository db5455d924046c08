"""The `lookahead` model. A decision passes through `belief`, `features` and `rule`, and `model` joins them."""
