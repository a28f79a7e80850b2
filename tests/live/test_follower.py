import asyncio
import threading
import time
from contextlib import closing, contextmanager, nullcontext

import pytest

from model.errors import UserError
from model.times import DAY
from replay.live.follower import Follower
from replay.live.journal import Journal
from replay.live.selection import Selection
from tests.console.rig import running
from tests.helpers import wait_for
from tests.live.server import RUBBISH, Bluesky, serving


@pytest.fixture
def bluesky(request):
    with serving(Bluesky(), getattr(request, "param", "v1")) as server:
        yield server


class Taken(list):
    """What was delivered. While `stuck`, a delivery never returns."""

    stuck = False

    async def __call__(self, posts):
        if self.stuck:
            self.stuck = "waiting"
            await asyncio.Future()
        self.extend(posts)

    def texts(self, count):
        wait_for(lambda: len(self) >= count, 60)
        return sorted(post.text for post in self)


@pytest.fixture
def follow(bluesky, tmp_path):
    @contextmanager
    def follow(taken=None, **selection):
        taken, connected = Taken() if taken is None else taken, len(bluesky.connections)
        stream, appview = bluesky.env.values()
        with closing(Journal(tmp_path / "journal", stream, DAY)) as journal:
            follower = Follower(Selection(**selection), journal, appview)
            work = follower.run(lambda: nullcontext(taken))
            (thread := threading.Thread(target=asyncio.run, args=[work])).start()
            try:
                wait_for(lambda: len(bluesky.connections) > connected)
                taken.report = follower.report
                yield taken
            finally:
                follower.stop.set()
                thread.join()

    return follow


def test_chosen_thread_gets_every_reply_with_handles_alt_text_and_quotes(bluesky, follow):
    quoted = bluesky.post("old", "q", "earlier words", streamed=False)
    with follow(keywords=["Dam"], accounts=["@cy.test"], languages=["en"]) as taken:
        for text, langs in (("Adam is damp", ["en"]), ("dam rompu", ["fr"])):
            bluesky.post("ana", text[:3], text, langs=langs)
        embed = {"media": {"images": [{"alt": "the #dam"}]}, "record": {"record": {"uri": quoted}}}
        source = bluesky.post("ana", "s", "Look", embed=embed)
        bluesky.post("bo", "r", "Vraiment ?", to=source, langs=["fr"])
        bluesky.post("cy", "c", "Lunch")
        assert taken.texts(3) == ["Look\nthe #dam\nearlier words", "Lunch", "Vraiment ?"]
    assert [(post.author, post.thread_id) for post in taken[:2]] == [
        ("ana.test", source),
        ("bo.test", source),
    ]


@pytest.mark.parametrize("named", [False, True])
def test_thread_that_began_earlier_is_fetched_to_its_full_depth(bluesky, follow, named):
    chain = [bluesky.post("ana", "0", "0", streamed=False, hours_ago=1)]
    for n in "1234":
        chain.append(bluesky.post("bo", n, n, to=chain[-1], streamed=False))
    threads = ["https://bsky.app/profile/bo.test/post/2"] if named else []
    with follow(keywords=["dam"], threads=threads) as taken:
        bluesky.post("cy", "r", "5" if named else "5 dam", to=chain[0])
        assert [text[0] for text in taken.texts(6)] == [*"012345"]


def test_thread_is_held_until_it_has_enough_replies(bluesky, follow):
    with follow(min_replies=2) as taken:
        quiet, busy = bluesky.post("ana", "q", "quiet"), bluesky.post("ana", "b", "busy")
        for key, source in enumerate((quiet, busy, busy)):
            bluesky.post("bo", key, f"reply {key}", to=source)
        assert taken.texts(3) == ["busy", "reply 1", "reply 2"]
    assert not bluesky.requests["getPostThread"]


def test_authority_is_followed_by_did_with_its_last_three_days(bluesky, follow):
    for hours in (80, 70, 2, 1):
        bluesky.post("police", hours, f"{hours} hours ago", streamed=False, hours_ago=hours)
    bluesky.handles = {"did:plc:police": "renamed.test", "did:plc:eve": "police.test"}
    with follow(keywords=["dam"], authorities=["police.test"], min_replies=0) as taken:
        bluesky.post("police", "n", "Now")
        bluesky.post("eve", "n", "The dam, says Eve")
        assert taken.texts(5)[:4] == ["1 hours ago", "2 hours ago", "70 hours ago", "Now"]
    assert {post.text: post.author for post in taken if post.author != "police.test"} == {
        "The dam, says Eve": "did:plc:eve"
    }


def test_deletion_and_removal_reach_their_threads_and_quotes_after_a_restart(
    bluesky, follow, tmp_path
):
    with follow() as taken:
        source = bluesky.post("ana", "s", "source")
        reply = bluesky.post("bo", "r", "regretted", to=source)
        other = bluesky.post("cy", "r", "banished", to=source)
        quoter = bluesky.post("di", "q", "See", embed={"record": {"uri": reply}})
        assert "See\nregretted" in taken.texts(4)
    bluesky.delete(reply)
    bluesky.remove_account("cy")
    with follow() as taken:
        assert taken.texts(3) == ["", "", "See"]
        wait_for(lambda: not any(b"regretted" in f.read_bytes() for f in tmp_path.iterdir()), 10)
    assert {(p.id, p.thread_id, p.deleted, bool(p.edited_at)) for p in taken} == {
        (reply, source, True, False),
        (other, source, True, False),
        (quoter, quoter, False, True),
    }


def test_restart_takes_no_post_of_an_account_that_came_back_and_needs_no_named_post(
    bluesky, follow
):
    named = bluesky.post("bo", "n", "named", streamed=False)
    with follow(keywords=["dam"], threads=[named]) as taken:
        bluesky.remove_account("ana")
        bluesky.emit("did:plc:ana", "account", {"active": True})
        bluesky.post("ana", "1", "dam one")
        assert taken.texts(2) == ["dam one", "named"]
    del bluesky.records[named]
    with follow(keywords=["dam"], threads=[named]) as taken:
        bluesky.post("ana", "2", "dam two")
        assert taken.texts(1) == ["dam two"]


def test_quote_of_a_keyword_is_chosen_but_not_a_quote_of_that(bluesky, follow):
    with follow(keywords=["dam"]) as taken:
        uri = bluesky.post("ana", "0", "dam")
        for key in "12":
            uri = bluesky.post("bo", key, key, embed={"record": {"uri": uri}})
        bluesky.post("ana", "3", "dam again")
        assert taken.texts(3) == ["1\ndam", "dam", "dam again"]


@pytest.mark.parametrize("bluesky", ["v1", "v2"], indirect=True)
def test_nothing_is_lost_or_repeated_over_drops_rubbish_and_restarts(bluesky, follow):
    bluesky.drop_every, bluesky.sends_rubbish, taken = 17, True, Taken()
    texts = [f"{n:03}" for n in range(200)]
    with follow(taken):
        for text in texts[:100]:
            bluesky.post("ana", text, text)
        taken.texts(100)
        taken.stuck = True
        bluesky.post("ana", texts[100], texts[100])
        wait_for(lambda: taken.stuck == "waiting")
    assert taken.report.rejected > 2 * len(RUBBISH)
    for text in texts[101:]:
        bluesky.post("ana", text, text)
    taken.stuck = False
    with follow(taken):
        assert taken.texts(200) == texts


@pytest.mark.parametrize("bluesky", ["v2"], indirect=True)
def test_cursor_that_is_too_old_gives_way_to_its_time(bluesky, follow):
    with follow() as taken:
        bluesky.post("ana", "1", "one")
        taken.texts(1)
    bluesky.post("ana", "2", "two")
    bluesky.oldest_seq = 1
    with follow() as taken:
        assert taken.texts(1) == ["two"]


def test_rate_limit_is_waited_out_and_holds_no_post_up(bluesky, follow):
    source = bluesky.post("ana", "s", "source", streamed=False)
    with follow() as taken:
        bluesky.limited_until = time.time() + 8
        bluesky.post("bo", "r", "reply", to=source)
        assert taken.texts(2) == ["reply", "source"]
    assert [post.author for post in taken] == ["did:plc:bo", "ana.test"]
    assert bluesky.requests["refused"] == 1


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"accounts": ["ana"]}, "name.bsky.social in full"),
        ({"accounts": ["nobody.example"]}, "has no account nobody.example"),
        ({"threads": ["https://bsky.app/profile/ana.test"]}, "not a post's address"),
        ({"threads": ["https://bsky.app/profile/ana.test/post/x"]}, "has no post"),
        ({"threads": ["https://bsky.app/profile/ana.test/post/old"]}, "over 7 days old"),
        ({"languages": ["english"]}, "not a language's code"),
    ],
)
def test_mistake_in_the_selection_is_told_at_the_start(bluesky, follow, selection, message):
    bluesky.post("ana", "old", "old", streamed=False, hours_ago=200)
    with pytest.raises(UserError, match=message), follow(**selection):
        pass


@pytest.mark.parametrize(
    ("keyword", "text", "found"),
    [
        ("flood*", "FLOODING here", True),
        ("flood", "flooding here", False),
        ("dam burst", "the dam\nburst!", True),
        ("地震", "大きな地震です", True),
        ("سد", "انهار السد", True),
        ("don't drink", "Don’t drink it", True),
        ("lu", "luật", False),
        ("a.b", "axb", False),
    ],
)
def test_keyword_is_a_whole_word_where_words_are_spaced(keyword, text, found):
    assert Selection([keyword]).has_keyword(text) == found


def test_monitor_counts_once_over_a_kill_and_forgets_what_is_deleted(bluesky, tmp_path, namespace):
    arguments = "monitor", "bluesky", "--keyword", "dam", "--checkpoints", "0"
    env = bluesky.env | {"RUMORWATCH_NAMESPACE": namespace}

    def replies():
        return [(t["source"]["author"], t["replies"]) for t in console.queue()]

    with running(tmp_path, *arguments, env=env) as console:
        wait_for(lambda: bluesky.connections)
        source = bluesky.post("ana", "s", "The dam has burst")
        when = {"createdAt": bluesky.records[source]["createdAt"]}
        bluesky.post("bo", "1", "Source?", to=source, **when)
        wait_for(lambda: replies() == [("ana.test", 1)])
        console.process.kill()
    bluesky.post("bo", "2", "Fake", to=source, **when)
    with running(tmp_path, *arguments, env=env) as console:
        wait_for(lambda: replies() == [("ana.test", 2)])
        bluesky.remove_account("ana")
        wait_for(lambda: not replies())
