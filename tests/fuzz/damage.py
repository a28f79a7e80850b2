"""Ways to damage a well-formed record, a text or a file."""

import copy
import json
import os
from datetime import timedelta

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "60")),
    derandomize=True,
    deadline=timedelta(seconds=20),  # only a hang takes so long
    suppress_health_check=list(HealthCheck),
)

# Each stands for JSON that is too long to show in a failure, or that `json` cannot write.
_SPELT_OUT = {
    "<long>": json.dumps("x" * 300),
    "<controls>": json.dumps("\1" * 65_000),
    "<spaces>": json.dumps(" " * 300_000 + "x"),
    "<nearly too long>": json.dumps("x" * 524_100),
    "<too long>": json.dumps("x" * 1_100_000),
    "<nested>": "[" * 150 + "]" * 150,
    "<too nested>": '{"data":' * 3000 + "1" + "}" * 3000,
    "<nested in text>": json.dumps("[" * 3000 + "]" * 3000),
    "<digits>": "9" * 5000,
    "<digits in text>": json.dumps("9" * 5000),
    "<overflow>": "1e999",
}
ODD_TIMES = [
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1970-01-01T00:00:00Z"),
    *("1000-01-01T00:00:00Z", "8999-12-31T23:59:59.999999Z", "2015-02-30", "03/04/2025"),
]
ODD_TEXTS = [
    *("", " ", "\0", "a\0b", "\ud83d", "\udc00x", "\ufeff", "\u2028", "a\nb", "/", "a:b", "{}"),
    *("0", "1", "2", "-1", "1.0", "1.23E+18", "NaN", "null", "²", "٣", "'", '"', "\\", "&#xD800;"),
    *('{"a": "\\ud83d"}', '{"a": NaN}', "[1]", '[{"type": "replied_to", "id": "\\udc00"}]'),
]
_ODD_NUMBERS = [0, 1, 2, -1, 2**53, 2**63, -(2**64), 10**400, 0.5, 1e308, float("nan"), -1e999]

_plain = st.one_of(
    st.sampled_from([None, True, False, [], {}]),
    st.sampled_from(ODD_TEXTS),
    st.sampled_from(ODD_TIMES),
    st.sampled_from(_ODD_NUMBERS),
    st.sampled_from([*_SPELT_OUT]),
    st.text(max_size=8),
)
values = st.one_of(
    _plain,
    _plain.map(lambda value: [value]),
    st.dictionaries(st.sampled_from(["id", "data", "text", "", "\ud83d"]), _plain, max_size=2),
)


def written(value, **options):
    text = json.dumps(value, **options)
    for name, spelt in _SPELT_OUT.items():
        text = text.replace(f'"{name}"', spelt)
    return text.encode()


def _slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


@st.composite
def mutated(draw, records):
    """One of the records, with up to three of its values replaced, dropped or mixed up."""
    record = copy.deepcopy(draw(st.sampled_from(records)))
    for _ in range(draw(st.integers(1, 3))):
        if not (slots := list(_slots(record))):
            break
        holder, key = slots[draw(st.integers(0, len(slots) - 1))]
        match draw(st.sampled_from(["replace", "replace", "drop", "mix up"])):
            case "replace":
                holder[key] = copy.deepcopy(draw(values))
            case "drop":
                del holder[key]
            case "mix up":
                other, name = slots[draw(st.integers(0, len(slots) - 1))]
                holder[key] = copy.deepcopy(other[name])
    return record


_SPLINTERS = [b"", b"\0", b"\xff", b"\xff" * 4, b"\0" * 4, b"\xed\xa0\x80", b"\r", b"\n", b"\\"]
_SPLINTERS += [b'"', b",", b"\t", b"[", b"{", b"}", b"\\ud83d", b"\xef\xbb\xbf"]


@st.composite
def corrupted(draw, contents):
    """One of the contents, with bytes overwritten, put in or cut off."""
    content = draw(contents)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        splinter = draw(st.sampled_from(_SPLINTERS) | st.binary(max_size=4))
        lost = draw(st.sampled_from([len(splinter), len(splinter), 0, 1, len(content)]))
        content = content[:start] + splinter + content[start + lost :]
    return content


def damaged_json(records):
    return mutated(records).map(written) | corrupted(st.sampled_from(records).map(written))
