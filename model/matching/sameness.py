"""What the wording alone says of whether two texts make the same claim."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import combinations

from model.matching.wording import cleaned, folded, has_negation, is_arabic, sounds_like_denial
from model.text import without_links

# Words that a caption can be made of without claiming anything.
_EMPTY = frozenset(
    """
    a about after again all am an and any are as at be been being but by can could d did do does
    for from had has have he her here him his how i if in into is it its just ll m me more my now
    of off oh on one or our out over re s say says said she so some still that the their them then
    there these they this those to up us ve very was we were what when where who why will with
    would you your not no t don didn isn via rt amp breaking news update updates updated latest
    live developing urgent alert report reports reported reportedly confirmed unconfirmed today
    tonight look watch see read listen check click share video videos photo photos picture pictures
    pic pics image footage clip thread link story details full wow omg lol wtf god please believe
    unbelievable incredible amazing shocking insane crazy terrible awful sad true real really
    happening happened right going must need know everyone everybody guys people thing things
    عاجل شاهد شاهدوا فيديو بالفيديو صوره صور بالصور هذا هذه في من علي الي عن ما يا الان اليوم خبر
    """.split()  # noqa: SIM905
)
_MIN_WORDS = 2
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {"dozen": 12}
_VALUES |= {word: 10 * n for n, word in enumerate(_TENS.split(), start=2)}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALES |= {"k": 1e3, "m": 1e6, "bn": 1e9}
_NUMBER = re.compile(
    rf"(?<![\w.])(\d[\d,]{{0,20}}(?:\.\d+)?|(?:{'|'.join(_VALUES)})\b)"
    rf"(?:(?<=ty)[ -]({'|'.join(_SMALL.split()[1:10])})\b)?(?: ?({'|'.join(_SCALES)})\b)?"
)
# Unlike an official's denial, a post that says "rumour" or "circulating" is often passing it on.
_DEBUNK = re.compile(
    r"\b(den(?:y|ie|ial)|untrue|false|fake|hoax|incorrect|inaccurate|refut|debunk|baseless|myth"
    r"|unfounded|mislead|misinform|disinform|fabricat|lies?\b|lying|nonsense|rubbish|bogus|satir"
    r"|wrong|retract|dismiss|fact ?check|correction|prank|photoshop|doctored|made up|contrary"
    r"|joke|parody|sarcas|april ?fool|troll|scam|phishing|mistaken|yeah right"
    r"|my (ass|arse)\b|stop (saying|sharing|spreading)|don t (believe|fall for))"
)
_QUESTION = re.compile(
    r"[?؟]|^(so )?(is|are|was|were|has|have|did|does|can any(one|body)|anyone know|هل)\b",
    re.IGNORECASE,
)
_CLAUSES = re.compile(r"[.;!,] | and ")
# Advice and amazement have a "not" that denies nothing.
_ASIDE = re.compile(r"\bcan(no|\W?)t believe\b|^\s*(please )?do(\W?n\W?t| not)\b", re.IGNORECASE)
_NO_APOSTROPHE = re.compile(r"\b(is|are|was|were|has|have|did|does|do|wo|ca)nt\b", re.IGNORECASE)
# Tags often run their words together, and emoji are cleaned away.
_SCORN = re.compile(
    r"[🙄🤥🤡🧢]|\s/s$|#\w*(fake|false|hoax|untrue|nottrue|notreal|happened|debunk|joke|satir)",
    re.IGNORECASE,
)
_PASSIVE = re.compile(r"\b(?:is|are|was|were|been|being) (?:\w+ ){1,8}?by (?:an? |the )?(\w+)")
_NAME = re.compile(r"\b[A-Z][^\W\dA-Z_]{2,}")
_LONGEST_SWAP = 24  # words
_CHARACTERS = 1000
_READ_WHOLE = 320  # about the tokens that the entailment model takes of a claim
_TAG = re.compile(r"#([^\W_]+)")
_FLASH = r"(breaking|news|updated?|urgent|just in|live|developing|alert|latest|watch|video|photo)s?"
_SAYS = r"(reports?|says?|said|confirms?|confirmed|sources?|media|tells?)"
_SPEAKER = r"(police|officials?|witnesses|local|state|media|sources?|reports?|(?-i:[A-Z]\S+))"
# What surrounds a claim in a post, and would make two tellings of it seem to say different things.
_FRAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(via|h/t|[RM]T) @\w+:?|\(@\w+\)",
        rf"^\W*((#?{_FLASH}[\s.!]*){{1,3}}[:|–—-]+\s*"
        rf"|((?-i:BREAKING( NEWS)?|UPDATE)|#{_FLASH})\b\s*)+",
        rf"(?<=[.!:])(\s+({_FLASH}|more|follow|details|full story|read|here|blog)\b)+\W*$",
        rf"(,|\s[–—-]|:|\s\()\s*(according to( {_SPEAKER})+|({_SPEAKER} )*{_SAYS}|@\w+)\)?[.:\s]*$",
    )
]
# Tags at the end are no part of the sentence, unless it would stop short without the first.
_TAGS = re.compile(
    r"(?:(\b(?:in|at|on|of|to|from|near|for|by|the|across) [#@]\w+)|\s[#@]\w+)(?:\s+[#@]\w+)*\W*$"
)


class Wording(IntEnum):
    CONTRARY = 0  # what holds for one is no guide to the other
    DOUBTFUL = 1
    ALIKE = 2
    SAME = 3


@dataclass(frozen=True)
class _Signs:
    words: tuple[str, ...]
    content: frozenset[str]
    numbers: frozenset[float]
    names: frozenset[str]
    first: str  # its capital may mark a name, or only the sentence
    denies: bool
    negated: tuple[frozenset[str], ...]  # the content of each clause that has a "not"
    asks: bool


@lru_cache(maxsize=8192)
def _signs(text: str) -> _Signs:
    plain = folded(text)
    words, capitals = plain.split(), {name.lower() for name in _NAME.findall(text)} - _EMPTY
    content = frozenset(words) - _EMPTY
    first = next((word for word in words if word in content), "")
    is_title = 4 * len(capitals) > 3 * len(content)
    return _Signs(
        words=tuple(words),
        content=content,
        numbers=frozenset(_value(*parts) for parts in _NUMBER.findall(text.lower())),
        names=frozenset(() if is_title else capitals - {first}),
        first=first if first in capitals else "",
        denies=(is_arabic(text) and sounds_like_denial(text)) or bool(_DEBUNK.search(plain)),
        negated=tuple(
            frozenset(folded(c).split()) - _EMPTY
            for c in _CLAUSES.split(text)
            if has_negation(_NO_APOSTROPHE.sub("not", _ASIDE.sub("", c)))
        ),
        asks=bool(_QUESTION.search(text)),
    )


def _value(number: str, units: str, scale: str) -> float:
    value = _VALUES[number] if number in _VALUES else float(number.replace(",", ""))
    return (value + _VALUES.get(units, 0)) * _SCALES.get(scale, 1)


@lru_cache(maxsize=8192)
def gist(text: str) -> str:
    """Return a post's claim, cleaned, without its news flash, its credits and its tags."""
    whole = " ".join(without_links(text[:_CHARACTERS]).split())
    bare = _TAGS.sub(r"\1", whole)
    for frame in _FRAMES:
        bare = frame.sub(" ", bare).strip()
    bare, whole = cleaned(bare).strip(" :-|"), cleaned(whole)
    # A frame that takes a side must stay, as "#fake" does.
    return (
        bare if len(_signs(bare).content) >= _MIN_WORDS and _side(bare) == _side(whole) else whole
    )


def _side(text: str) -> tuple[bool, ...]:
    signs = _signs(text)
    return signs.denies, bool(signs.negated), signs.asks


def makes_claim(text: str) -> bool:
    """A bare caption, such as "look at this", makes none."""
    return (
        len(_signs(cleaned(_TAGS.sub(r"\1", without_links(text[:_CHARACTERS]).strip()))).content)
        >= _MIN_WORDS
    )


def takes_other_side(one: str, other: str) -> bool:
    """Say whether just one of them debunks or scorns."""
    return _opposition(one) != _opposition(other)


@lru_cache(maxsize=8192)
def _opposition(text: str) -> tuple[bool, bool]:
    return _signs(gist(text)).denies, bool(_SCORN.search(text))


def compare(one: str, other: str, *, close: bool = True) -> Wording:
    """Unless they are otherwise `close`, another number or name may be about a detail."""
    a, b = _signs(gist(one)), _signs(gist(other))
    if _negates(a, b) != _negates(b, a) or takes_other_side(one, other):
        return Wording.CONTRARY
    if _is_swap(a.words, b.words):
        return Wording.CONTRARY
    if (a.numbers - b.numbers and b.numbers - a.numbers) or _names_differ(a, b):
        return Wording.CONTRARY if close else Wording.DOUBTFUL
    if (
        a.asks != b.asks
        or _voice_differs(a, b)
        or _voice_differs(b, a)
        or (not a.names & b.names and _tags_differ(one, other))
    ):
        return Wording.DOUBTFUL
    # Only so much of a text is read, and two long ones may part after that.
    if max(len(one), len(other)) > _READ_WHOLE and folded(without_links(one)) != folded(
        without_links(other)
    ):
        return Wording.DOUBTFUL
    return Wording.SAME if a.words == b.words and a.numbers == b.numbers else Wording.ALIKE


def _negates(signs: _Signs, other: _Signs) -> bool:
    """A "not" in a further claim does not count, as in "he left and has not been seen for days"."""
    return any(
        len(clause) < _MIN_WORDS or clause & other.content or clause == signs.content
        for clause in signs.negated
    )


def _voice_differs(passive: _Signs, other: _Signs) -> bool:
    """Say whether "A was shot by B" meets "A shot B", which the entailment model takes for one."""
    found = _PASSIVE.search(" ".join(passive.words))
    if not found or "by" in other.words or found[1] not in other.words:
        return False
    subject = next((word for word in passive.words if word in passive.content), "")
    return subject in other.words and other.words.index(subject) < other.words.index(found[1])


def _tags_differ(one: str, other: str) -> bool:
    """In "Town hall on fire #Kendal", the tag is all that says where."""
    a, b = (set(_TAG.findall(text.lower())) - _EMPTY for text in (one, other))
    return bool(a and b) and not any(
        tag in folded(text).replace(" ", "")
        for tags, text in ((a, other), (b, one))
        for tag in tags
    )


def _names_differ(a: _Signs, b: _Signs) -> bool:
    """Say whether each has a name that the other lacks."""
    few_differ = len(a.content ^ b.content) <= 2

    def has_own(signs: _Signs, other: _Signs) -> bool:
        # Joined, so that "Charlie Hebdo" is found in a hashtag, and by its start, for "Syrian".
        names, words = signs.names | ({signs.first} if few_differ else set()), "".join(other.words)
        return any(name[:-1][:5] not in words for name in names)

    return has_own(a, b) and has_own(b, a)


def _is_swap(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Say whether two phrases have changed places, as in "police shot man", "man shot police"."""
    if a == b or sorted(a) != sorted(b):
        return False
    changed = [i for i, (x, y) in enumerate(zip(a, b, strict=True)) if x != y]
    a, b = (words[changed[0] : changed[-1] + 1] for words in (a, b))
    return len(a) <= _LONGEST_SWAP and any(
        a[j:] + a[i:j] + a[:i] == b and a[i:j] not in (("and",), ("or",))
        for i, j in combinations(range(1, len(a)), 2)
    )
