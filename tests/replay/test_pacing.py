import pytest

from model.times import END_OF_TIME, to_micros
from replay import pacing
from tests.helpers import at, deletion, post


class FakeTime:
    seconds = 0.0

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


def test_replay_keeps_its_speed_skips_idle_gaps_and_never_ticks_past_an_unsent_post(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := FakeTime())
    year = 365 * 1440
    posts = [
        post("s"),
        post("a", 30),
        post("b", 30),
        post("late", year),
        post("t", 2 * year, thread="t"),
    ]
    sent, ticks = {}, []
    for step in pacing.paced([(to_micros(each.created_at), each) for each in posts], speed=60):
        sent |= {each.id: clock.seconds for each in step.posts}
        assert all(to_micros(each.created_at) > step.clock for each in posts if each.id not in sent)
        ticks.append(step.clock)
    # Half an hour takes 30 s, the rest of the day an hour's 60 s, and the idle years nothing.
    assert sent == pytest.approx({"s": 0, "a": 30, "b": 30, "late": 90, "t": 90}, abs=0.2)
    assert ticks == sorted(ticks)
    assert ticks[-1] > to_micros(at(2 * year + 7 * 1440))


def test_deletion_of_an_unknown_thread_holds_nothing_up(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := FakeTime())
    first = next(pacing.paced([(0, deletion("t", "t")), (to_micros(at(0)), post("s"))], speed=1))
    assert (len(first.posts), clock.seconds) == (2, 0)


def test_thread_larger_than_a_batch_is_held_back_until_it_is_whole():
    posts = [post(str(n)) for n in range(7)] + [post("t", thread="t")]
    steps = [(len(s.posts), s.clock == END_OF_TIME) for s in pacing.whole_threads(posts, batch=2)]
    assert steps == [(4, False), (3, True), (1, True)]
