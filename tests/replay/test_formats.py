"""Each platform: its real samples, and made-up records for what they do not show."""

import html
import json
import os
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from xopen import xopen

from replay.ordering import Spool
from tests.helpers import unavailable
from tests.replay.conftest import zipped

TIME = "2021-04-08T19:34:10Z"


@pytest.fixture
def sample(read):
    """Gives a sample's posts by id, and its raw records."""
    folder = Path(os.environ.get("RUMORWATCH_DATA_DIR", "nowhere"), "formats")
    if not folder.is_dir():
        unavailable("RUMORWATCH_DATA_DIR does not hold the platforms' samples")

    def sample(name):
        posts, report = read(folder / name)
        assert not report.rejected
        with xopen(folder / name, threads=0) as stream:
            lines = [stream.read()] if name.endswith(".json") else [*filter(str.strip, stream)]
        return {post.id: post for post in posts}, [*map(json.loads, lines)]

    return sample


def said(post):
    return post.thread_id, post.parent_id, post.created_at, post.text


def iso(text):
    return datetime.fromisoformat(text)


def epoch(seconds):
    return datetime.fromtimestamp(seconds, UTC)


@pytest.mark.parametrize("name", ["extended_tweet_in_extended_mode", "streaming_extended_tweet"])
def test_x_v1_samples(sample, name):
    posts, (raw,) = sample(f"twitter_v1/{name}.json")
    when = datetime.strptime(raw["created_at"], "%a %b %d %H:%M:%S %z %Y")
    text = html.unescape(raw.get("extended_tweet", raw)["full_text"])
    assert [*map(said, posts.values())] == [(raw["id_str"], None, when, text)]


def test_x_v2_flattened_sample_with_the_parents_that_it_carries(sample):
    posts, tweets = sample("twarc2/flat_replies.jsonl")
    parents = [t for raw in tweets for t in raw["referenced_tweets"] if t["type"] == "replied_to"]
    whole = [raw for raw in tweets + parents if "text" in raw]
    assert posts.keys() == {raw["id"] for raw in whole}
    for raw in whole:
        parent = {t["type"]: t["id"] for t in raw.get("referenced_tweets", ())}.get("replied_to")
        expected = raw["conversation_id"], parent, iso(raw["created_at"])
        assert said(posts[raw["id"]]) == (*expected, html.unescape(raw["text"]))


def test_x_v2_page_sample_gives_the_original_of_its_retweet(sample):
    posts, (page,) = sample("twarc2/two_tweets.jsonl")
    (raw,) = page["includes"]["tweets"]
    assert [*map(said, posts.values())] == [(raw["id"], None, iso(raw["created_at"]), raw["text"])]
    assert posts[raw["id"]].author == page["includes"]["users"][1]["username"]


def test_x_v2_edit_sample_keeps_the_first_id_and_time(sample):
    posts, (page,) = sample("twarc2/edited.jsonl")
    (edit,), first = page["data"], page["includes"]["tweets"][0]
    assert [*posts] == [first["id"]]
    assert said(posts[first["id"]]) == (first["id"], None, iso(first["created_at"]), edit["text"])
    assert posts[first["id"]].edited_at == iso(edit["created_at"])


def test_x_v2_compliance_sample(sample):
    posts, results = sample("twarc2/tweets_compliance.jsonl")
    assert {id_: post.deleted for id_, post in posts.items()} == {r["id"]: True for r in results}


@pytest.mark.parametrize(("name", "count"), [("submission_comments", 3), ("deleted_comment", 1)])
def test_reddit_listing_samples(sample, name, count):
    posts, ((links, listing),) = sample(f"reddit_api/{name}.json")
    link = links["data"]["children"][0]["data"]
    text = f"{link['title']}\n{link['selftext']}"
    expected = {link["id"]: (link["id"], None, epoch(link["created_utc"]), text)}
    while listing and listing["data"]["children"]:
        raw = listing["data"]["children"][0]["data"]
        expected[raw["id"]] = (
            link["id"],
            raw["parent_id"][3:],
            epoch(raw["created_utc"]),
            raw["body"],
        )
        listing = raw["replies"]
    assert ({id_: said(post) for id_, post in posts.items()}, len(posts)) == (expected, count)


def test_reddit_dump_sample(sample):
    posts, comments = sample("reddit_dump/reddit_data.zst")
    assert len(posts) == len(comments) > 1000
    for raw in comments:
        gone = raw["body"] in ("[deleted]", "[removed]")
        text = raw["body"].replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        expected = raw["link_id"][3:], raw["parent_id"][3:], epoch(raw["created_utc"])
        assert said(posts[raw["id"]]) == (*expected, "" if gone else text)
        assert posts[raw["id"]].deleted == gone


@pytest.mark.parametrize("name", ["status", "context"])
def test_mastodon_samples(sample, name):
    posts, (raw,) = sample(f"mastodon/{name}.json")
    statuses = raw["ancestors"] + raw["descendants"] if name == "context" else [raw]
    assert {id_: said(post) for id_, post in posts.items()} == {
        s["id"]: (statuses[0]["id"], s["in_reply_to_id"], iso(s["created_at"]), s["content"][3:-4])
        for s in statuses
    }


def test_bluesky_thread_sample_counts_the_quoted_text(sample):
    posts, (raw,) = sample("bluesky_appview/thread_view_post_with_embed_media.json")
    view = raw["thread"]["post"]
    quoted = view["embed"]["record"]["record"]["value"]["text"]
    expected = view["uri"], None, iso(view["record"]["createdAt"]), quoted
    assert [*map(said, posts.values())] == [expected]
    assert posts[view["uri"]].author == view["author"]["handle"]


def test_jetstream_sample_in_both_wire_formats(sample, read):
    posts, events = sample("jetstream_v1/golden_v1.jsonl")
    did, commit = events[1]["did"], events[1]["commit"]
    record, uri = commit["record"], f"at://{did}/app.bsky.feed.post/{commit['rkey']}"
    root, parent = (record["reply"][name]["uri"] for name in ("root", "parent"))
    assert [*posts] == [uri]
    assert said(posts[uri]) == (root, parent, iso(record["createdAt"]), record["text"])
    payload = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "seq": 1, "did": did}
    payload |= commit | {"time": epoch(events[1]["time_us"] / 1e6).isoformat()}
    assert read([{"$type": "message", "payload": payload}])[0] == [posts[uri]]


def tweet(id_, parent=None, **fields):
    return {
        "id_str": id_,
        "in_reply_to_status_id_str": parent,
        "created_at": "Thu Apr 08 19:34:10 +0000 2021",
        "text": f"text of {id_}",
        "user": {"screen_name": "ana"},
    } | fields


def test_x_v1_stream_follows_parents_and_takes_retweets_and_notices_for_what_they_are(read):
    retweets = [tweet(id_, retweeted_status=tweet("1")) for id_ in "89"]
    deletion = {"delete": {"status": {"id": 4, "id_str": "4"}}}
    records = [tweet("3", "2"), *retweets, {"limit": {"track": 5}}, tweet("4", "3"), deletion]
    posts, report = read([*records, {"statuses": [tweet("2", "1")]}], Spool.standing)
    assert sorted((post.id, post.thread_id) for post in posts) == [(id_, "1") for id_ in "123"]
    assert +report.skipped == {"reposts": 2, "notices": 1}


def test_x_v2_reply_to_an_edit_joins_the_original_and_a_bad_tweet_costs_no_other(read):
    first, second = "1380242586288328707", "1380242586288328999"
    edit = {"id": second, "conversation_id": second, "edit_history_tweet_ids": [first, second]}
    reply = {"id": "7", "conversation_id": second, "note_tweet": {"text": "long &amp; whole"}}
    reply["referenced_tweets"] = [{"type": "replied_to", "id": second}]
    fields = {"created_at": TIME, "text": "short"}
    posts, report = read(
        [{"data": reply | fields, "includes": {}}, {"data": [{"id": "5"}, edit | fields]}]
    )
    assert [(p.id, *said(p)) for p in posts] == [
        ("7", first, first, iso(TIME), "long & whole"),
        (first, first, None, iso(TIME), "short"),
    ]
    assert report.rejected == 1


@pytest.mark.parametrize(
    ("history", "rejected"), [("123", 0), (["", "2"], 1), (["1" * 300, "2"], 2)]
)
def test_x_v2_faulty_history_renames_no_post(read, history, rejected):
    plain = {"id": "2", "created_at": TIME, "text": "a"}
    posts, report = read([plain, plain | {"edit_history_tweet_ids": history}])
    assert ({post.id for post in posts}, report.rejected) == ({"2"}, rejected)


def test_x_v2_edit_that_answers_its_original_is_not_its_own_parent(read):
    plain = {"id": "2", "conversation_id": "9", "created_at": TIME, "text": "a"}
    posts, _ = read([plain | {"parent_id": "1"}, plain | {"edit_history_tweet_ids": ["1", "2"]}])
    assert {(post.id, post.parent_id) for post in posts} == {("1", None)}


def test_twarc_csv(read):
    header = "id,conversation_id,referenced_tweets.replied_to.id,referenced_tweets.retweeted.id"
    table = f"{header},created_at,text,author.username\n"
    (post,), report = read(table + f"3,1,2,,{TIME},a\\nb &amp; c,ana\n4,4,,1,{TIME},RT,bo")
    assert (*said(post), post.author) == ("1", "2", iso(TIME), "a\nb & c", "ana")
    assert report.skipped["reposts"] == 1


def test_reddit_submissions_and_comments_in_separate_files(read, tmp_path):
    link = {"id": "s", "title": "Title", "selftext": "[removed]", "created_utc": "1617910450"}
    (tmp_path / "RS_2021-04").write_text(json.dumps(link))
    comments = "id,link_id,parent_id,created_utc,body,edited\nc,t3_s,t3_s,1617910450,Hm,False"
    (tmp_path / "RC_2021-04.csv").write_text(comments)
    posts, report = read(tmp_path)
    assert [*map(said, posts)] == [("s", "s", iso(TIME), "Hm"), ("s", None, iso(TIME), "Title")]
    assert not report.orphans


def test_reddit_listing_of_text_is_one_rejection(read):
    assert read([{"kind": "Listing", "data": {"children": "none"}}])[1].rejected == 1


def test_mastodon_html_becomes_text_and_a_boost_is_no_post(read):
    content = '<p><a href="x">@<span>bo</span></a> 1 &lt; 2<br />so</p><p>&quot;yes&quot;</p>'
    status = {"id": "1", "created_at": TIME, "account": {"acct": "a"}, "content": content}
    (post,), _ = read([status | {"id": "2", "reblog": status | {"spoiler_text": "Maths"}}])
    assert (post.id, post.text) == ("1", 'Maths\n\n@bo 1 < 2\nso\n\n"yes"')


def test_mastodon_event_with_half_an_emoji_or_a_sea_of_spaces_is_read(read):
    content = " " * 500_000 + "<p>a\ud83d </p> </p>b"
    status = {"id": "1", "created_at": TIME, "account": {"acct": "a"}, "content": content}
    payloads = json.dumps(status), "[" * 3000
    (post,), report = read([{"event": "update", "payload": each} for each in payloads])
    assert (post.text, report.rejected) == ("a\ufffd\n\n\n\nb", 1)


def test_jetstream_deletion_without_a_key_is_rejected(read):
    commit = {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": ""}
    posts, report = read([{"did": "a", "time_us": 1, "kind": "commit", "commit": commit}])
    assert (posts, report.rejected) == ([], 1)


def test_jetstream_capture_applies_removals_and_distrusts_the_authors_clock(read):
    def commit(did, key, operation="create", **record):
        fields = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": key}
        event = {"did": did, "time_us": 1617910450_000000, "kind": "commit"}
        return event | {"commit": fields | {"record": {"text": key} | record}}

    media = {"images": [{"alt": "a flood"}], "external": {"title": "Dam bursts"}}
    gone = {"did": "b", "time_us": 1, "kind": "account", "account": {"active": False}}
    events = [commit("a", "1", createdAt="2099-01-01T00:00:00Z", embed=media), commit("a", "2")]
    (post,), _ = read([*events, commit("b", "3"), commit("a", "2", "delete"), gone], Spool.standing)
    assert (post.created_at, post.text) == (iso(TIME), "1\na flood\nDam bursts")


@pytest.mark.parametrize("packed", ["folder", "zip", "tar"])
def test_layout_of_pheme_takes_its_tree_from_the_structure(read, tmp_path, packed):
    files = {
        "event/1/source-tweets/1.json": tweet("1", "elsewhere"),
        "event/1/reactions/2.json": tweet("2", "1"),
        "event/1/reactions/3.json": tweet("3"),
        "event/1/structure.json": {"1": {"2": {"3": []}}},
        "event/1/annotation.json": {"is_rumour": "rumour"},
        "replies/page.json": [tweet("9")],
    }
    for name, record in files.items():
        (path := tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record))
    (tmp_path / "zip").write_bytes(zipped({k: json.dumps(v) for k, v in files.items()}))
    with tarfile.open(tmp_path / "tar", "w:bz2") as tar:
        tar.add(tmp_path / "folder", ".")
    posts, report = read(tmp_path / packed)
    found = {post.id: (post.thread_id, post.parent_id) for post in posts}
    assert found == {"1": ("1", None), "2": ("1", "1"), "3": ("1", "2"), "9": ("9", None)}
    assert not report.rejected


def test_layout_with_faulty_files_costs_no_other_thread(read):
    files = {
        "1/source-tweets/1.json": tweet("1"),
        "1/replies/4.json": {"kind": "Listing", "data": {"children": []}},
        "2/replies/3.json": tweet("3"),
        "2/structure.json": {"x" * 300: {"3": []}},
    }
    posts, report = read(zipped({name: json.dumps(each) for name, each in files.items()}))
    assert ([post.id for post in posts], report.rejected) == (["1"], 1)


def test_format_that_is_named_overrides_the_guess(read):
    record = {"id": "1", "created_at": TIME, "text": "a &amp; b"}
    assert read([record])[0][0].text == "a &amp; b"
    assert read([record], **{"from": "x-v2"})[0][0].text == "a & b"


def test_reddit_tables_keep_a_submissions_text_and_thread_by_comment_id(read, tmp_path):
    (folder := tmp_path / "tables").mkdir()
    (folder / "a.csv").write_text("id,title,text,created_utc\nabc,Title,Body,1565000000\n")
    (folder / "b.csv").write_text(
        "comment_id,parent_id,link_id,body,created_utc\n"
        "c1,t3_abc,t3_abc,One,1565000100\nc2,t1_c1,t3_abc,Two,1565000200\n"
    )
    assert [(p.id, p.thread_id, p.parent_id, p.text) for p in read(folder)[0]] == [
        ("abc", "abc", None, "Title\nBody"),
        ("c1", "abc", "abc", "One"),
        ("c2", "abc", "c1", "Two"),
    ]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("is_back", [True, False])
def test_an_accounts_latest_state_counts_in_any_order(read, step, is_back):
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "a"}
    events = [{"kind": "commit", "commit": commit | {"record": {"text": "Hello"}}}]
    events += [{"kind": "account", "account": {"active": a}} for a in (not is_back, is_back)]
    events = [e | {"did": "did:plc:a", "time_us": 17 * 10**14 + n} for n, e in enumerate(events)]
    assert len(read(events[::step], Spool.standing)[0]) == is_back


FIRST = "1577333338476150784"


@pytest.mark.parametrize(
    "mark",
    [
        {"edit_history": {"initial_tweet_id": FIRST}},
        {"ext_edit_control": {"edit": {"initial_tweet_id": FIRST}}},
        {"edit_info": {"edit": {"initialTweetId": FIRST}}},
    ],
)
def test_an_edit_in_v1_joins_its_first_version(read, mark):
    tweet = {"created_at": "Tue Oct 04 16:40:00 +0000 2022", "user": {"screen_name": "a"}}
    edit = tweet | mark | {"id_str": "1577337000000000000", "text": "Mended"}
    reply = tweet | {"id_str": "9", "text": "So?", "in_reply_to_status_id_str": edit["id_str"]}
    (source, answer), _ = read([edit, reply])
    assert (source.id, source.text, answer.thread_id) == (FIRST, "Mended", FIRST)
    assert (f"{source.created_at:%d %H:%M}", f"{source.edited_at:%H:%M}") == ("04 16:22", "16:40")
