"""What Jetstream and the AppView send to a follower."""

from contextlib import closing
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from model.errors import BadMessageError
from model.messages import Post, parse_object
from replay.formats.bluesky import did_of
from replay.live.journal import Journal
from replay.live.selection import Selection
from replay.live.sieve import Sieve
from replay.report import Report
from tests.fuzz.damage import damaged_json, fuzz, written
from tests.fuzz.promises import assert_posts_round_trip
from tests.fuzz.records import EVENTS, VIEW


@fuzz
@given(st.lists(damaged_json(EVENTS), min_size=4, max_size=10), st.lists(damaged_json([VIEW])))
def test_damaged_events_and_views_leave_only_sound_posts_to_send(frames, views):
    with closing(Journal(Path(":memory:"), "unused", keep=1)) as journal:
        sieve = Sieve(Selection(languages=["en"]), journal, Report())
        for frame in (written(EVENTS[0]), *frames):
            sieve.take_frame(frame)
        for view in views:
            try:
                sieve.take_view(parse_object(view))
            except BadMessageError:
                continue
        posts = [Post.model_validate_json(each.body) for each in journal.due(100)]
    assert did_of(posts[0].id) == "did:plc:a"
    assert all(did_of(post.id) for post in posts)
    assert_posts_round_trip(posts)
