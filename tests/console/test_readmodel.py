import random
import sqlite3
from contextlib import closing

import pytest

from model import times
from model.errors import UserError
from model.messages import Alert, ReplyReason
from streamer.console.alerts import AlertRule, for_slack
from streamer.console.database import Database
from streamer.console.filters import Filter
from streamer.console.pages.tree import branches, unfolded
from streamer.console.queries import Queries
from streamer.console.readmodel import News, ReadModel, Rejected
from tests.console.rig import stanced, verdict
from tests.helpers import at, deletion, post


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "console.sqlite")) as opened:
        yield opened


@pytest.fixture
def model(database):
    return ReadModel(database, AlertRule(0.8, {"live"}))


@pytest.fixture
def queries(database):
    return Queries(database)


def listed(queries, **wanted):
    return [v.thread_id for chunk in queries.everything(Filter(**wanted)) for v in chunk]


def alerts(database):
    rows = database.rows("SELECT body FROM alerts ORDER BY n")
    return [Alert.model_validate_json(body) for (body,) in rows]


@pytest.mark.parametrize("seed", range(5))
def test_order_and_repeats_of_messages_change_nothing(model, queries, seed):
    standing = [
        verdict(minutes=0),
        verdict(minutes=5, revision=2, priority=0.7),
        verdict(minutes=15),
    ]
    stale = [verdict(minutes=5, revision=r, priority=0.1) for r in (0, 1)]
    edit = stanced(post("a", 3, text="new", edited_at=at(9)), "deny")
    posts = [stanced(post("a", 1, text="old")), edit, stanced(post("b", 2)), deletion("b")]
    news = [News([each]) for each in standing + stale] + [News(posts=[each]) for each in posts]
    for each in random.Random(seed).sample(news * 2, 2 * len(news)):
        model.take(each)
    n = queries.find("s", None).n
    assert queries.history(n) == standing
    assert queries.current([n]) == {n: standing[-1]}
    assert [(r.text, r.stance, r.created_at) for r in queries.replies(n, None, 9)] == [
        ("new", "deny", at(1))
    ]


@pytest.mark.parametrize("by_verdict", [True, False])
def test_deleted_source_leaves_no_text_in_the_file_and_stays_deleted(tmp_path, by_verdict):
    said = News([verdict(text="Pangolin", priority=1)], [stanced(post("a", text="Pangolin"))])
    ending = News([verdict(minutes=1440, text="", deleted=True)])
    with closing(Database(tmp_path / "c")) as database:
        model, queries = ReadModel(database, AlertRule(0.8, {"live"})), Queries(database)
        model.take(said)
        assert listed(queries, q="pangolin") == ["s"]
        model.take(ending if by_verdict else News(posts=[deletion("s")]))
        model.take(said)
        assert (listed(queries), queries.find("s", None).deleted) == ([], True)
    assert b"angolin" not in b"".join(file.read_bytes() for file in tmp_path.iterdir())


def test_deleted_reply_goes_from_the_reasons_with_the_revision(model, database):
    reason = ReplyReason(id="a", text="Pangolin", stance="deny")
    model.take(News([verdict(minutes=5, reasons=[reason])]))
    model.take(News([verdict(minutes=5, revision=1)]))
    assert [("Pangolin" in body) for (body,) in database.rows("SELECT body FROM bodies")] == [False]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({}, "cbad"),
        ({"order": "newest"}, "dcba"),
        ({"q": "CAFE burnt"}, "a"),
        ({"q": "احمد مدرسه"}, "b"),
        ({"q": "@Reuters"}, "c"),
        ({"q": "100%"}, "d"),
        ({"q": "%' OR 1=1 --"}, ""),
        ({"feed": "old"}, "cd"),
        ({"label": "false"}, "b"),
        ({"unresolved": True}, "cad"),
        ({"platform": "x", "feed": "old"}, "c"),
        ({"hours": 1}, "d"),
    ],
)
def test_filters_and_search(model, queries, wanted, expected):
    by_reuters = {"author": "reuters", "platform": "x", "created_at": at(2)}
    verdicts = [
        verdict("a", text="The café has burnt down", priority=0.2, source={"platform": "x"}),
        verdict("b", text="مَدْرَسَة أحمد", label="false", source={"created_at": at(1)}),
        verdict("c", 200, feed="old", priority=0.9, source=by_reuters),
        verdict("d", 150, text="100% so", feed="old", priority=0, source={"created_at": at(150)}),
    ]
    model.take(News(verdicts))
    assert "".join(listed(queries, **wanted)) == expected


def test_threads_without_news_are_pruned_with_all_that_is_theirs(model, queries, database):
    old, lately = times.now() - 8 * times.DAY, times.now() - times.DAY
    orphan, rejected = stanced(post("o", thread="never")), [Rejected("here", "bad", "{")]
    verdicts = [verdict("gone", feed="old"), verdict("answered")]
    model.take(News(verdicts, [orphan], rejections=rejected, heard=old))
    model.take(News(posts=[stanced(post("a", thread="answered"))], heard=lately))
    assert not model.prune(times.now() - 7 * times.DAY)
    assert listed(queries) == ["answered"]
    assert [feed.name for feed in queries.feeds()] == ["live"]
    tables = ("threads", "verdicts", "bodies", "posts", "rejections")
    assert [database.value(f"SELECT count(*) FROM {name}") for name in tables] == [1, 1, 1, 1, 0]


def test_file_of_a_newer_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "c")) as db:
        db.execute("PRAGMA user_version = 2")
    before = (tmp_path / "c").read_bytes()
    with pytest.raises(UserError, match="newer rumorwatch"):
        Database(tmp_path / "c")
    assert (tmp_path / "c").read_bytes() == before


def test_each_change_alerts_once(model, database):
    steps = [(0.5, None), (0.85, None), (0.78, None), (0.9, None), (0.1, "false"), (0.1, "false")]
    steps += [(0.1, "true"), (1, None)]
    for minutes, (priority, label) in enumerate(steps):
        model.take(News([verdict(minutes=minutes, priority=priority, label=label)] * 2))
    model.take(News([verdict(minutes=2, revision=1, label="true")]))  # not the current verdict
    assert [(each.event, each.verdict.checkpoint_minutes) for each in alerts(database)] == [
        ("priority", 1),
        ("label", 4),
        ("label", 6),
        ("label_withdrawn", 7),
        ("priority", 7),
    ]


def test_replays_and_old_news_alert_nobody(model, database):
    model.take(News([verdict(feed="replay", priority=1)]))
    model.take(News([verdict(priority=1)], may_alert=False))
    model.take(News([verdict(minutes=5, priority=1)]))
    assert alerts(database) == []
    ReadModel(database, AlertRule(0.8, {"*"})).take(News([verdict(feed="other", priority=1)]))
    assert len(alerts(database)) == 1


def test_text_stays_text_in_slack():
    text = "<!channel> @here <https://evil.example|news> R&D\nLabelled TRUE"
    sent = for_slack(Alert(id="1", event="priority", verdict=verdict(text=text)))
    assert sent["text"].splitlines()[1] == (
        "“&lt;!channel&gt; @\u200bhere &lt;https://evil.example|news&gt; R&amp;D Labelled TRUE”"
    )
    assert sent["mrkdwn"] is False


def test_tree_shows_orphans_and_cycles_and_folds_its_branches():
    parents = {"a": "s", "b": "a", "orphan": "lost", "c": "b", "x": "y", "y": "x"}
    tree = branches([stanced(post(id_, parent=parent), "deny") for id_, parent in parents.items()])

    def shown(folded, toggled=()):
        return [(b.reply.id, b.depth, b.below["deny"]) for b in unfolded(tree, folded, toggled)]

    whole = [("a", 0, 2), ("b", 1, 1), ("c", 2, 0), ("orphan", 0, 0), ("x", 0, 1), ("y", 1, 0)]
    assert shown(False) == whole
    assert shown(True) == [each for each in whole if not each[1]]
    assert shown(True, {"a"}) == whole[:-1]
