"""Turns web pages and files into sentences (`ingest`), and sentences into the numbers that models use (`prepare`).

The names exported here are all that the serving process needs. They import nothing from the `articles` extra.
"""

from articles.attribution import Attribution
from articles.features import DEFAULT_ENCODER, DEFAULT_LANGUAGE, unpack
from articles.files import read_text
from articles.folder import Article, copy_sample, is_sample, load
from articles.texts import MAX_SENTENCE

__all__ = [
    "DEFAULT_ENCODER",
    "DEFAULT_LANGUAGE",
    "MAX_SENTENCE",
    "Article",
    "Attribution",
    "copy_sample",
    "is_sample",
    "load",
    "read_text",
    "unpack",
]
