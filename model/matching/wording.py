"""English and Arabic text as the matcher reads it."""

import html
import re
import unicodedata

import emoji

from model.text import without_links

_CHARACTERS = 2000
_QUOTED = 160
_ARABIC = re.compile("[\u0600-\u06ff]")
# Arabic's stretching stroke and short vowels, and marks that only steer the display.
_SILENT = re.compile("[\u0640\u064b-\u0652\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufe0f]")
_ARTICLE = re.compile(r"\b(?:[وفبك]?ال|لل)(?=\w{3})")
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]{2,}")  # not a sentence's first word
# Every death notice has these, so they would make one person's pass for another's.
_PRAYERS = re.compile(
    r"[اإ]نا لله و ?[اإ]نا [اإ]ليه راجعون|و?رحم[هة]ا? الله|الله يرحمها?|عظم الله [اأ]جركم"
    r"|\w*سكن\w* فسيح جن\w+|\w*لهم (\w+ ){1,3}الصبر و ?السلوان|اللهم اغفر لها?"
)
_PLEA = re.compile(
    r"\b(please )?(do not|don.t|avoid|refrain from) (spread|shar|circulat)\w* "
    r"(rumou?rs|misinformation|fake news|(false|unverified) \w+)[^.!]*[.!]?"
    r"|\bو?(نرجو|ندعو|نهيب|يرجى)[^.!]{0,30}عدم (تداول|نشر) ال(شائع|[اإ]شاع)ات[^.!]*[.!]?",
    re.IGNORECASE,
)
_STRETCHED = re.compile(r"([^\W\d])\1{3,}")
# Letters that Arabic writers use for one another.
_VARIANTS = str.maketrans("أإآىة", "ااايه")

# These are matched on folded text.
_ENGLISH_DENIALS = (
    r"\bden(y|ies|ied|ying|ial)\b|\b(untrue|false|fake|hoax|incorrect|inaccurate)|\brefut|\brumou?r"
    r"|\b(not|t) (true|correct)\b|\bno (truth|basis|validity)\b|\b(baseless|unfounded|misleading)"
    r"|\bfabricat|\bforge(d|ry)|\bcirculat|\bclarif"
)
_ARABIC_DENIALS = (
    r"[يتن]نفي\b|\bنف[يت]\b|لا ?صحه|غير (صحيح|دقيق)|(عن|من) الصحه|لا اساس"
    r"|مفبرك|مزور|كاذب|شائع|اشاع|تداول|مزيف|مضلل|ملفق|توضيح"
)
_DENIAL = re.compile(f"{_ENGLISH_DENIALS}|{_ARABIC_DENIALS}")
_AFFIRMATION = re.compile(
    r"\b(is|are|was|were) (indeed |sadly |unfortunately )?(true|correct|accurate)\b"
    r"|\b[نتي]ؤكد (\w+ ){0,2}(?<!عدم )صحه\b"
)
_NEGATION = re.compile(r"\b(not|no|t|never|nobody|none|لا|لم|لن|ليس)\b")
_ONE_SENTENCE = 120  # characters; in a longer text, a "not" is seldom about the main claim


def cleaned(text: str) -> str:
    """Keep the words, those of hashtags and mentions too, with every digit in ASCII."""
    text = without_links(unicodedata.normalize("NFKC", html.unescape(text[:_CHARACTERS])))
    text = text.replace("\N{CROSS MARK}", " (false) ")  # as fact-checks mark a claim they quote
    text = _SILENT.sub("", text if text.isascii() else emoji.replace_emoji(text, " "))
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), _STRETCHED.sub(r"\1", text))
    return " ".join(_PRAYERS.sub(" ", re.sub(r"[#_@]", " ", text)).split())


def folded(text: str) -> str:
    """Return cleaned text without what two spellings of a word may differ in."""
    return re.sub(r"\W+", " ", text.lower().translate(_VARIANTS)).strip()


def without_articles(folded_text: str) -> str:
    """Arabic joins "the", and some prepositions before it, to the word."""
    return _ARTICLE.sub("", folded_text)


def without_pleas(statement: str) -> str:
    """Drop "do not spread rumours", which ends confirmations as well as denials."""
    return " ".join(_PLEA.sub(" ", statement).split()) or statement


def is_arabic(text: str) -> bool:
    return 3 * len(_ARABIC.findall(text)) > len(text)


def is_latin(text: str) -> bool:
    return 10 * len(text.encode("ascii", "ignore")) >= 9 * len(text)


def as_answer(claim: str, reply: str) -> str:
    """Give a reply such as "Not true" the claim that it answers, so that it can stand alone."""
    return f'Asked whether "{claim[:_QUOTED]}", officials answered: {reply}'


def sounds_like_denial(text: str) -> bool:
    """A denial rarely repeats the claim, so its own phrases help to find it."""
    return bool(_DENIAL.search(folded(text)))


def has_negation(text: str) -> bool:
    return bool(_NEGATION.search(folded(text)))


def says_no(claim: str) -> bool:
    """Say whether a claim is that something is not so. A denial supports such a claim."""
    return sounds_like_denial(claim) or (len(claim) < _ONE_SENTENCE and has_negation(claim))


def denial_may_mislead(claim: str, statement: str) -> bool:
    """Say whether a phrase of denial could stand for either side.

    "It is untrue" may answer "No trains today" or its opposite, and "the rumours are true" agrees.
    """
    negated = says_no(claim) and not sounds_like_denial(claim)
    return sounds_like_denial(statement) and (
        negated or bool(_AFFIRMATION.search(folded(statement)))
    )


def names_missing(text: str, other: str) -> float:
    """Return about the share of a text's names that the other lacks. Arabic shows no names."""
    names, words = set(_NAME.findall(text)), folded(other).replace(" ", "")
    return sum(name.lower() not in words for name in names) / (len(names) + 1)


def numbers_differ(text: str, other: str) -> bool:
    first, second = (set(re.findall(r"\d+", each)) for each in (text, other))
    return bool(first and second and first.isdisjoint(second))
