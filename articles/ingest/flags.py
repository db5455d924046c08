"""Finds reasons for the experimenter to read a text before volunteers do."""

import re

from articles.ingest.splitting import ends_a_sentence, words
from articles.texts import Text

_USUAL_SENTENCES = range(10, 101)
_LONG_SENTENCE = 600
_SHORT_REPLY = 3  # words; a sentence such as "Yes." may well occur twice
_NO_FULL_STOPS = re.compile("[\u0e00-\u0eff]")  # Thai and Lao
_GARBLED = re.compile("\ufffd|â€|Ã[\xa1-\xbf]")
_MARKUP = re.compile(r"</\w+>|<br ?/?>|&(?:amp|quot|nbsp|#\d+);|\\n|\*\*\w")


def flags(text: Text) -> list[str]:
    """Returns a short phrase for each reason, starting with those recorded in the text's header when it was added."""
    sentences = text.sentences
    longer = [sentence for sentence in sentences if len(words(sentence)) > _SHORT_REPLY]
    unfinished = [s for s in sentences if not ends_a_sentence(s) and s[-1] not in ":,;："]
    doubts = {
        "short": len(sentences) < _USUAL_SENTENCES.start,
        "long": len(sentences) >= _USUAL_SENTENCES.stop,
        "a very long sentence": any(len(sentence) > _LONG_SENTENCE for sentence in sentences),
        "a repeated sentence": len(set(longer)) < len(longer),
        "an unfinished sentence": not all(map(_NO_FULL_STOPS.search, unfinished)),
        "garbled letters": any(map(_GARBLED.search, sentences)),
        "leftover markup": any(map(_MARKUP.search, sentences)),
    }
    found = [flag for flag, applies in doubts.items() if applies]
    recorded = text.header.get("review")
    return [recorded, *found] if recorded else found
