"""Where a full stop does not end a sentence."""

_BY_LANGUAGE = {
    "en": "Mr Mrs Ms Dr Prof Sr Jr St Mt Gen Gov Sen Rep Rev Capt Col Lt Sgt Hon Messrs vs cf approx Fig Vol Dept",
    "de": "Hr Fr Nr Abs Abb Art Kap Tab Tel Str Dipl Ing Mio Mrd bzw ca ggf vgl sog evtl inkl exkl zzgl bzgl bspw geb",
    "fr": "Mme Mmes Mlle MM Me Mgr Pr Ste av bd env chap",
    "es": "Sra Srta Sres Dra Ud Uds Lic Ing Av Avda pág núm aprox",
    "pt": "Sra Srta Dra Eng Av Exmo Exma pág aprox",
    "it": "Sig Dott Avv Ing Geom On pag",
    "nl": "dhr Dhr mevr Mevr dr drs ir mr bijv blz ca",
    "pl": "dr prof mgr inż ul np tzw tj ok św",
    "cs": "Ing Mgr MUDr JUDr např tzv tj sv",
    "ru": "г ул им проф св см стр рис напр",
    "uk": "м вул ім проф св див напр",
}
_BEFORE_NUMBERS = "No Nos no p pp Ch Sec Art Eq Tab Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
ORDINALS_WITH_A_STOP = {"de", "cs", "sk", "pl", "hu", "da", "no", "nb", "fi", "et", "lv", "hr", "sr", "sl", "tr", "is"}

BEFORE_LOWER_CASE = "etc|max|min|incl|excl|resp|esp|misc|usw|avg|num|ref|fig|no|al|ex|ft|in|oz|lbs?|sec"
BEFORE_NUMBERS = "|".join(_BEFORE_NUMBERS.split())


def pattern_of(language: str) -> str:
    """Returns the pattern of the abbreviations that a full stop may follow.

    English titles turn up in every language.
    """
    listed = f"{_BY_LANGUAGE['en']} {_BY_LANGUAGE.get(language, '')}".split()
    initial = r"[^\P{Lu}I]|\p{Ll}"  # "So do I." ends a sentence.
    dotted = r"(?:[\p{Lu}\p{Ll}]{1,2}\.)+[\p{Lu}\p{Ll}]"
    return "|".join([dotted, *listed, initial, *[r"\d{1,2}"] * (language in ORDINALS_WITH_A_STOP)])
