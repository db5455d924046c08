"""Judges whether text that was decoded as Windows-1252 is plausible in a study's language.

Nearly any bytes can be decoded as Windows-1252. A Polish file that Windows saved in its own code page then reads
"³ódŸ" for "łódź", and no error is raised.
"""

import re

# The code page in which Windows saves each language's text, where that is not Windows-1252.
_LANGUAGES = {
    "cp874": "th",
    "cp932": "ja",
    "cp936": "zh",
    "cp949": "ko",
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk ky mk mn ru sr tt uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he yi",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
}
_CODE_PAGE = {language: page for page, languages in _LANGUAGES.items() for language in languages.split()}
# Other code pages have letters where Windows-1252 has these symbols, which no language puts inside a word.
_SYMBOL_IN_A_WORD = re.compile("[a-zà-ÿ][£¥¯±³¶¹¼¾¿][a-zà-ÿ]")


def implausible_word(text: str, language: str) -> str | None:
    """Returns the first word that suggests another code page than Windows-1252, or None if there is none.

    Such a word has a symbol inside it, or would read differently in the language's own code page.

    >>> implausible_word("Most je otevøen", "cs"), implausible_word("Broen er åben", "da")
    ('otevøen', None)
    """
    code_page = _CODE_PAGE.get(language, "cp1252")
    for word in text.split():
        if not word.isascii():
            in_own_code_page = word.encode("cp1252").decode(code_page, errors="replace")
            if in_own_code_page != word or _SYMBOL_IN_A_WORD.search(word):
                return word
    return None
