"""The matcher with stand-ins for its two models, which go by a text's first and last word."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
from scipy.sparse import csr_array

from model.matching.authorities import Authorities, Authority
from model.matching.claims import ClaimReader
from model.matching.index import Sketches
from model.matching.memo import Memo
from model.matching.ngrams import Rarity
from model.matching.repeats import RepeatRule
from model.matching.statements import StatementRule
from streamer.matcher.matcher import Matcher
from tests.helpers import post

SUBJECTS = ("dam", "bridge", "mayor")
POLICE, WATER = Authority("twitter", "police", "City police"), Authority("twitter", "water")


def sketch(texts):
    subjects = np.array([[text.startswith(each) for each in SUBJECTS] for text in texts], float)
    denials = np.array([text.endswith("no") for text in texts])
    return Sketches(subjects, csr_array(subjects), denials, np.zeros(len(texts), bool))


class WordConfirmer:
    def __init__(self):
        self.judged = Counter()
        self.reader = SimpleNamespace(
            sketch=sketch, rarity=Rarity.load(), is_about=lambda *_: False
        )

    def __call__(self, pairs):
        self.judged.update(pairs)
        odds = {"yes": [0.9, 0, 0.1], "no": [0, 0.9, 0.1], "perhaps": [0, 0.55, 0.45]}
        return np.array([odds.get(pair.statement.split()[-1], [0, 0, 1]) for pair in pairs])


def new_matcher(*listed, confirmer=None, judges=None):
    rule = StatementRule(confirmer or WordConfirmer())
    return Matcher(
        Authorities(listed or (POLICE, WATER)),
        rule,
        lambda: RepeatRule(judges, ClaimReader(Memo())),
    )


def rumour(text="dam has burst", minutes=0, thread="s", **fields):
    return post(thread, minutes, thread=thread, text=text, **fields)


def statement(text="dam no", minutes=10, id_="st", author="police", **fields):
    fields = {"thread": id_, "platform": "twitter"} | fields
    return post(id_, minutes, text=text, author=author, **fields)


def send(matcher, *posts):
    matcher.take(posts)
    return list(matcher.finish())


def standing(findings):
    """Return the label that each statement gives each thread, once all findings are in."""
    last = {(f.thread_id, f.id): f for f in sorted(findings, key=lambda f: f.revision)}
    return {key: finding.label for key, finding in last.items() if not finding.withdrawn}
