"""Detects a paywall or a cookie notice that a site shows in place of the article."""

import re
from collections.abc import Sequence

from hare_core.errors import InputError

_STUB_SENTENCES = 10  # fewer than this, on a page with a paywall, are taken for a teaser
_PAYWALL = re.compile(
    r"(?:subscribe|register|(?:sign|log) (?:in|up)|account)\b[^.]{0,40}"
    r"\bto (?:continue|keep reading|read|unlock)"
    r"|to (?:continue|keep) reading\b[^.]{0,40}\b(?:subscri|register|(?:sign|log) (?:in|up))"
    r"|already (?:a subscriber|subscribed)|subscribers?[ -]only"
    r"|this (?:article|story|content|post) is[^.]{0,30} (?:subscribers|members)"
    r"|(?:reached|used)\b[^.]{0,40}\bfree (?:article|stor)|réservée? aux abonnés|nur für abonnenten"
    r"|(?:solo|exclusivo) para suscriptores",
    re.IGNORECASE,
)
_NOT_FREE = re.compile(r'"isAccessibleForFree"\s*:\s*"?false', re.IGNORECASE)
_CONSENT = re.compile(
    r"cookie|consent|privacy|our partners|personal data|personali[sz]ed|(?:accept|reject) all", re.IGNORECASE
)
_WE_USE_COOKIES = re.compile(
    r"\b(?:we|our|this (?:web)?site|accept|wir|nous|utilizamos)\b[^.]{0,60}\bcookies", re.IGNORECASE
)


def refuse_if_blocked(origin: str, sentences: Sequence[str], visible: str, html: str) -> None:
    """Raises InputError if the extracted sentences are a cookie notice, a paywall's teaser, or missing."""
    about_consent = sum(bool(_CONSENT.search(sentence)) for sentence in sentences)
    remedy = "Open it in your browser, save the page and add the saved file."
    if about_consent >= len(sentences) / 2 and _WE_USE_COOKIES.search(" ".join(sentences) or visible):
        raise InputError(f"{origin}: a cookie wall stands in place of the article. {remedy}")
    if len(sentences) < _STUB_SENTENCES and (_NOT_FREE.search(html) or _PAYWALL.search(visible)):
        raise InputError(f"{origin}: a paywall shows only the start of the article. {remedy}")
    if not sentences:
        raise InputError(f"{origin}: no article was found; the page may need JavaScript. {remedy}")


def may_be_cut_off(lines: Sequence[str], html: str) -> bool:
    """Returns whether the text or the page's metadata mentions a paywall."""
    return any(map(_PAYWALL.search, lines)) or bool(_NOT_FREE.search(html))
