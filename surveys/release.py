"""The number of this release. It is defined only here, in a module that imports nothing and so loads at once."""

RELEASE = "0.3.0"
