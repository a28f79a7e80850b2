"""The thresholds of the simulation, chosen without the event that they are scored on."""

from model.matching.repeats import Nearby
from model.matching.said import Said
from model.matching.timelines import Judges
from model.resolutions import Resolution
from model.threads import LabelledThread
from model.times import to_micros
from streamer.experiments.tuning import Case, Tuner
from tests.helpers import at

# Every post follows from every claim, so only `likely` can keep a label from it.
TUNER = Tuner(Judges(lambda pairs: [1] * len(pairs), lambda pairs: [1] * len(pairs)), None)


def cases(event, veracity, count, resolved_in=None):
    """Threads that are just alike enough to a claim that was found true."""
    resolution = Resolution(id="r", claim="the dam has burst", label="true", resolved_at=at(0))
    source = Said("live", "s", "s", to_micros(at(5)), "the dam has given way", None, None, False)
    thread = LabelledThread(id="s", event=event, veracity=veracity, posts=[])
    nearby = [(Nearby(resolution, 0.8, 0.52), resolved_in or event)]
    return [Case(thread, source, nearby, [0.3, 0.4, 0.3])] * count


def test_a_label_is_given_only_where_safely_nine_in_ten_were_right():
    for right, label in ((19, "true"), (10, None)):
        seen = cases("flood", "true", right) + cases("flood", "false", 1)
        (decision,) = TUNER.decisions(seen[:1], TUNER.without(["fire"], seen))
        assert decision.label == label


def test_neither_threads_nor_resolutions_of_the_event_left_out_change_the_choice():
    others = cases("flood", "true", 5)
    for own in (cases("fire", "false", 20), cases("flood", "false", 20, resolved_in="fire")):
        assert TUNER.without(["fire"], others + own).thresholds.likely == 0.5
        assert TUNER.without(["storm"], others + own).thresholds.likely == 0.55
