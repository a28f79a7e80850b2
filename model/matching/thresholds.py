"""Where the rule for resolutions draws its lines."""

from typing import NamedTuple


class Thresholds(NamedTuple):
    """The defaults are the product's. Cosines and likenesses depend on the encoder."""

    near: float = 0.4  # the least cosine of a candidate
    related: float = 0.2  # one pair of posts in two hundred on unrelated news has this likeness
    likely: float = 0.52  # under this one, few pairs are the same claim
    close: float = 0.7  # from this one, another number or name makes another claim
    entailed: float = 0.5
    not_ruled_out: float = 0.1
    equivalent: float = 0.8  # 4 of 5 on the scale of STS: only unimportant details differ


SHIPPED_THRESHOLDS = Thresholds()
