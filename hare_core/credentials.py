"""Recognises API keys, passwords and other credentials by their names, so that they are neither stored nor printed."""

import os
import re
from collections.abc import Mapping

# A shorter value could be part of other text by coincidence.
MIN_SECRET_LENGTH = 8

# The last word of a name says what it holds: `api_key` is a key, but `key_phrases` and `api_key_file` are not.
_CREDENTIAL = re.compile(
    r"(^|_)(key|token|auth|authorization|bearer)$"
    r"|(api|access|auth|secret|private)_?(key|token)s?$"
    r"|(secret|password|passwd|passphrase|credential)s?$"
)
# The keys of data structures, and the tokens of a text.
_NOT_CREDENTIAL = re.compile(
    r"(^|_)(sort|cache|group|lookup|dict|column|field|index|id|primary|text|label|score|rank|topic|question|answer)_key$"
    r"|(^|_)(bos|eos|pad|sep|cls|mask|unk|start|end|stop|first|last|yes|no|true|false|special|separator)_token$"
)


def is_credential(name: str, value: object) -> bool:
    """Returns whether a setting, or any setting nested in it, is named like a credential. A number is never one.

    >>> [is_credential(name, "text") for name in ("api_key", "hfToken", "MY_KEY_2", "keywords", "eos_token")]
    [True, True, True, False, False]
    >>> is_credential("cost_per_token", 0.1), is_credential("headers", {"Authorization": "Bearer abc"})
    (False, True)
    """
    if isinstance(value, list | tuple) and value:
        return any(is_credential(name, item) for item in value)
    if isinstance(value, Mapping) and any(is_credential(str(key), item) for key, item in value.items()):
        return True
    words = "_".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    return not isinstance(value, int | float) and bool(_CREDENTIAL.search(words)) and not _NOT_CREDENTIAL.search(words)


def hide_credentials(text: str, environment: Mapping[str, str] = os.environ) -> str:
    """Returns the text with the value of each credential in the environment replaced by its variable's name.

    >>> hide_credentials("401 for ?key=sk-12345678", {"MY_KEY": "sk-12345678"})
    '401 for ?key=$MY_KEY'
    """
    for name, value in environment.items():
        if len(secret := value.strip()) >= MIN_SECRET_LENGTH and secret in text and is_credential(name, secret):
            text = text.replace(secret, f"${name}")
    return text
