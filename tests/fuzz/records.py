"""A well-formed record of each kind, made up."""

import json

TIME = "2021-04-08T19:34:10Z"
SECONDS = 1617910450

POST = {
    **{"id": "1", "thread_id": "1", "parent_id": None, "created_at": TIME, "text": "Dam burst"},
    **{"author": "ana", "platform": "x", "url": "https://example.org/1", "feed": "f"},
    **{"edited_at": TIME, "deleted": False, "meta": {"a": [1.5]}, "stance": "support"},
}
REPLY = {"id": "2", "thread_id": "1", "parent_id": "1", "created_at": SECONDS, "text": "Source?"}
POSTS = [POST, REPLY, REPLY | {"feed": "f", "id": "3", "parent_id": "2"}, POST | {"deleted": True}]
TICK = {"feed": "f", "tick": TIME}
FINDING = {
    **{"id": "s", "thread_id": "1", "feed": "f", "basis": "authority", "label": "false"},
    **{"confidence": 0.9, "doubtful": False, "at": TIME, "text": "It stands", "by": "Police"},
    **{"url": "https://example.org/s", "note": "Seen", "withdrawn": False, "revision": 1},
}
RESOLUTION = {
    **{"id": "r", "claim": "Dam burst", "label": "false", "resolved_at": TIME, "thread_id": "1"},
    **{"feed": "f", "valid_until": "2022-01-01T00:00:00Z", "by": "ana", "note": "Seen"},
    **{"url": "https://example.org/r", "withdrawn": False, "revision": 1},
}
MARK = {"id": "m", "mark": "taken", "thread_id": "1", "by": "ana", "at": TIME}
AUTHORITY = {"platform": "twitter", "account": "police", "name": "Police", "topics": ["crime"]}
LABEL = {"thread_id": "1", "label": "true", "event": "flood"}
CLAIM_REVIEW = {
    **{"@type": "ClaimReview", "identifier": "rumorwatch:r", "claimReviewed": "Dam &amp; weir"},
    **{"datePublished": TIME, "expires": "2022-01-01", "url": "https://example.org/r"},
    **{"author": [{"name": "Desk"}], "reviewRating": {"alternateName": "False"}, "reviewBody": "a"},
}
_REVIEW = {"publisher": {"site": "example.org"}, "reviewDate": TIME, "textualRating": "True"}
FACT_CHECK = {"text": "Dam burst", "claimReview": [_REVIEW | {"url": "u", "title": "t"}]}

TWEET = {
    **{"id_str": "1", "in_reply_to_status_id_str": None, "user": {"screen_name": "ana"}},
    **{"created_at": "Thu Apr 08 19:34:10 +0000 2021", "text": "a &amp; b"},
}
TWEET_REPLY = TWEET | {"id_str": "2", "in_reply_to_status_id_str": "1"}
_TWEET_V2 = {
    **{"id": "3", "conversation_id": "1", "created_at": TIME, "text": "a", "author_id": "9"},
    "edit_history_tweet_ids": ["2", "3"],
    "referenced_tweets": [{"type": "replied_to", "id": "1"}],
}
_INCLUDES = {"users": [{"id": "9", "username": "ana"}], "tweets": [{"id": "1", "text": "b"}]}
SUBMISSION = {"id": "1", "title": "a", "selftext": "b", "created_utc": SECONDS, "permalink": "/r"}
COMMENT = {"id": "2", "link_id": "t3_1", "parent_id": "t3_1", "body": "a", "created_utc": SECONDS}
LISTING = {
    "kind": "Listing",
    "data": {"children": [{"kind": "t1", "data": COMMENT | {"edited": SECONDS, "replies": ""}}]},
}
_STATUS = {
    "id": "1",
    "created_at": TIME,
    "account": {"acct": "a"},
    "content": "<p>a</p>",
    "url": "",
}
_URI = "at://did:plc:a/app.bsky.feed.post/1"
_SKEET = {
    **{"text": "a", "createdAt": TIME, "langs": ["en"]},
    "reply": {"root": {"uri": _URI}, "parent": {"uri": _URI}},
    "embed": {"media": {"images": [{"alt": "b"}]}, "record": {"record": {"uri": _URI}}},
}
VIEW = {"uri": _URI, "record": _SKEET, "indexedAt": TIME, "author": {"handle": "a.example"}}
_COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "2", "record": _SKEET}
_EVENT = {"did": "did:plc:a", "time_us": SECONDS * 10**6, "kind": "commit"}
_EVENT_V2 = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "seq": 1, "time": TIME}
EVENTS = [
    _EVENT | {"commit": _COMMIT},
    _EVENT | {"commit": _COMMIT | {"operation": "update"}},
    _EVENT | {"commit": {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "2"}},
    _EVENT | {"kind": "account", "account": {"active": False, "status": "deleted"}},
    _EVENT | {"kind": "identity"},
    {"$type": "message", "payload": _EVENT_V2 | {"did": "did:plc:a"} | _COMMIT},
]

BY_PLATFORM = {
    "posts": [
        *POSTS,
        {"id": "3", "parent_id": "2", "date": "17/01/2015", "time": "11:12", "text": "a"},
        {"id": {"0": "4"}, "created_at": {"0": SECONDS}, "text": {"0": "a"}},
        {"posts": [REPLY | {"meta": "{}"}]},
    ],
    "x-v1": [
        TWEET,
        TWEET_REPLY | {"extended_tweet": {"full_text": "whole"}},
        TWEET | {"id_str": "3", "retweeted_status": TWEET},
        {"delete": {"status": {"id_str": "2"}}},
    ],
    "x-v2": [
        _TWEET_V2,
        {"data": [_TWEET_V2], "includes": _INCLUDES},
        {"id": "2", "action": "delete", "reason": "deleted"},
    ],
    "reddit": [SUBMISSION, COMMENT, LISTING],
    "mastodon": [
        _STATUS,
        {"ancestors": [_STATUS], "descendants": [_STATUS | {"id": "3", "in_reply_to_id": "2"}]},
        {"event": "update", "payload": json.dumps(_STATUS)},
        {"event": "delete", "payload": "1"},
    ],
    "bluesky": [VIEW, {"thread": {"post": VIEW, "replies": [{"post": VIEW}]}}, {"feed": [VIEW]}],
    "jetstream": EVENTS,
}
ROWS = [
    POST | {"meta": '{"a": 1}'},
    COMMENT,
    {"id": "3", "parent": "2", "date": "17/01/2015", "time": "11:12", "text": "a"},
    _TWEET_V2
    | {
        name: json.dumps(_TWEET_V2[name])
        for name in ("edit_history_tweet_ids", "referenced_tweets")
    },
]
