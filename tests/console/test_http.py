"""The HTTP interface of a real `monitor`."""

import csv
import io
import json
import socket
from urllib.parse import quote, urlsplit

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.console.rig import RUMOUR, receiver, running
from tests.helpers import STORY, deletion, last_revisions, live, post, rows, run, wait_for

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
TOKEN = "a+token/for=a&test"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    with running(tmp_path_factory.mktemp("story"), "monitor", STORY, "--speed=max") as console:
        console.events(5 * 28, from_start=True)
        yield console


def test_threads_and_their_histories_are_those_of_score(story):
    scored = rows(run("score", STORY))
    last = sorted(
        (v for v in scored if v["checkpoint_minutes"] == 1440), key=lambda v: -v["priority"]
    )
    paged, path = [], "/api/threads?limit=2"
    while path:
        page = story.get(path).json()
        paged, path = paged + page["threads"], page["next"]
    assert (page["total"], [*last_revisions(paged).items()]) == (5, [*last_revisions(last).items()])
    histories = [
        v for each in last for v in story.get(f"/api/threads/{each['thread_id']}").json()["history"]
    ]
    assert last_revisions(histories) == last_revisions(scored)
    replies = story.get("/api/replies?thread_id=dam&limit=3&offset=1").json()
    assert (replies["total"], [r["id"] for r in replies["replies"]]) == (
        13,
        ["dam-2", "dam-3", "dam-4"],
    )
    assert story.get("/api/threads/nothing").status_code == 404


def test_stream_resumes_after_the_last_event_and_starts_over_on_an_unknown_one(story):
    events = story.events(10, from_start=True)
    assert story.events(4, {"Last-Event-ID": events[5][0]}) == events[6:]
    assert story.events(2, {"Last-Event-ID": "another-7"}) == events[:2]
    assert {v["thread_id"] for _, v in story.events(28, from_start=True, thread_id="cake")} == {
        "cake"
    }


def test_openapi_health_and_metrics(story):
    paths = story.get("/openapi.json").json()["paths"]
    assert {"/api/threads", "/api/posts", "/api/verdicts/stream", "/healthz"} <= paths.keys()
    assert story.get("/healthz").json() == {"status": "ok", "problems": []}
    assert "\nrumorwatch_threads 5.0\n" in story.get("/metrics").text
    assert story.get("/docs").status_code == 404  # it would load scripts from another host


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Host": "evil.example"}, 400),
        ({"Host": "localhost.evil.example", "Origin": "http://localhost.evil.example"}, 400),
    ],
)
def test_another_origin_can_neither_read_nor_write(story, headers, status):
    for path in (
        "/",
        "/api/threads",
        "/api/verdicts/stream",
        SOCKET.replace("websocket", "polling"),
    ):
        assert story.get(path, headers=headers).status_code == status
    sent = story.post("/api/posts", content=b"[%s]" % live("x").to_json(), headers=headers)
    assert (sent.status_code, story.queue(feed="live")) == (status, [])


def test_socket_opens_only_for_its_own_origin_and_host(story):
    address = urlsplit(story.url)
    with connect(f"ws://{address.netloc}{SOCKET}", origin=story.url) as opened:
        assert "sid" in opened.recv()
    for host in (address.netloc, "evil.example"):
        with (
            socket.create_connection((address.hostname, address.port)) as own,
            pytest.raises(InvalidStatus, match="403"),
        ):
            connect(f"ws://{host}{SOCKET}", sock=own, origin="http://evil.example")


def test_token_is_needed_for_all_but_health_and_reaches_no_log(start):
    console = start("monitor", "--token", TOKEN)
    for path in ("/", "/api/threads", "/metrics", "/openapi.json", "/?token=wrong", "/?token="):
        assert console.get(path).status_code == 401
    with pytest.raises(InvalidStatus):
        connect(console.url.replace("http", "ws") + SOCKET)
    assert console.get("/healthz").status_code == 200
    assert console.get("/api/threads", headers={"Authorization": f"Bearer {TOKEN}"}).is_success

    link = {"params": {"token": TOKEN, "q": "dam"}, "headers": {"Accept": "text/html"}}
    assert console.get("/", follow_redirects=True, **link).url == f"{console.url}/?q=dam"
    assert console.get("/api/threads").is_success
    assert console.get("/api/threads", headers={"Origin": "http://evil.example"}).status_code == 403
    assert "for=a" not in console.log.read_text()
    assert quote("for=a") not in console.log.read_text()


def test_bad_posts_are_named_and_the_others_are_stored(start):
    console = start("monitor")
    odd = live("at://did:plc:a/post/1?x#y", text="=1+1 مرحبا")
    bad = [post("s"), live("f", feed="f"), live("ahead", -7200)]
    records = [json.loads(each.to_json()) for each in (odd, *bad)]
    records += [7, records[0] | {"text": "x" * 70_000}]
    response = console.post("/api/posts", json=records)
    assert (response.status_code, response.json()["accepted"]) == (422, 1)
    reasons = {each["index"]: each["reason"] for each in response.json()["rejected"]}
    for index, words in enumerate(
        ("7 days", "only `live`", "an hour ahead", "object", "64 KiB"), 1
    ):
        assert words in reasons[index]
    for body, status in ((b"{oops", 400), (odd.to_json(), 400), (b" " * 11_000_000, 413)):
        assert console.post("/api/posts", content=body).status_code == status
    assert "10 MiB" in console.post("/api/posts", content=iter([b" " * 11_000_000])).text

    found = console.get(f"/api/threads/{quote(odd.id, safe='')}").json()["verdict"]
    assert console.get("/api/export?format=json").json() == [found]
    sheet = console.get("/api/export?format=csv").content.decode("utf-8-sig")
    assert [row["source_text"] for row in csv.DictReader(io.StringIO(sheet))] == ["'=1+1 مرحبا"]
    assert console.get("/api/export?format=json&q=nothing").json() == []


def test_what_was_acknowledged_survives_a_kill_and_counts_once(start, namespace):
    first, posts = start("monitor"), [live("s", 400), live("a", 390, "s"), live("gone")]
    first.add(*posts, deletion("gone", "gone"))
    (last_id, _) = first.events(3, from_start=True)[-1]
    assert "another monitor" in run("monitor", "--namespace", namespace, status=1).stderr
    first.process.kill()
    first.process.wait()

    second = start("monitor")
    second.add(*posts, live("b", 380, "s"))
    assert [(v["thread_id"], v["replies"], v["revision"]) for v in second.queue()] == [("s", 2, 1)]
    assert second.get("/api/threads/gone").status_code == 404
    assert second.events(1, {"Last-Event-ID": last_id})[0][1] == second.queue()[0]


@pytest.mark.large
def test_statement_from_before_a_restart_still_labels_and_can_be_withdrawn(start):
    command = "monitor", "--authorities", STORY.with_name("authorities.csv")
    said = {each["id"]: each["text"] for each in map(json.loads, STORY.read_text().splitlines())}
    first = start(*command)
    denial = live("d", text=said["water"], author="marrowby_water", platform="demo")
    first.add(live("early", 9, text=said["dam"]), denial)
    wait_for(lambda: first.queue(label="false"))
    first.process.terminate()
    assert first.process.wait(60) == 0

    second = start(*command)
    second.add(live("late", text=said["dam"]))
    wait_for(lambda: len(second.queue(label="false")) == 2)
    second.add(deletion("d", "d"))
    wait_for(lambda: not second.queue(label="false"))


def test_client_that_reads_nothing_holds_up_nobody(start):
    console = start("monitor")
    address = urlsplit(console.url)
    with socket.socket() as idle:
        idle.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        idle.connect((address.hostname, address.port))
        idle.sendall(
            b"GET /api/verdicts/stream?from_start=true HTTP/1.1\r\nHost: localhost\r\n\r\n"
        )
        # 28 verdicts each make 28 MB, which is more than the sockets' buffers hold.
        console.add(*(live(f"s{n}", 90_000, meta={"filler": "x" * 50_000}) for n in range(20)))
        assert len(console.events(20 * 28, from_start=True)) == 20 * 28
        console.process.terminate()
        assert console.process.wait(60) == 0


def test_alert_is_retried_over_a_restart_and_delivered_once(start):
    with receiver() as hook:
        hook.status = 302
        first = start("monitor", "--webhook", hook.url)
        first.add(
            live("cake", text="What a lovely cake, thank you all"), live("s", 400, text=RUMOUR)
        )
        wait_for(lambda: len(hook.refused) > 1)
        assert "status 302" in first.get("/healthz").json()["problems"][0]
        assert "hook-secret" not in first.log.read_text() + first.get("/system").text
        first.process.kill()
        first.process.wait()

        hook.status = 200
        second = start("monitor", "--webhook", hook.url)
        second.add(live("r", 390, "s"), live("next", text=RUMOUR))
        wait_for(lambda: "rumorwatch_alerts_waiting 0" in second.get("/metrics").text)
    taken = {each["verdict"]["thread_id"]: each for each in hook.taken}
    assert (len(hook.taken), taken.keys()) == (2, {"s", "next"})
    assert (taken["s"]["id"], taken["s"]["event"]) == (hook.refused[0]["id"], "priority")
    assert taken["s"]["url"] == f"{second.url}/thread?id=s"


def test_deleted_text_leaves_the_disk_and_the_alert_that_waits(start, home, namespace):
    with receiver() as hook:
        hook.status = 500
        console, source = start("monitor", "--webhook", hook.url), live("s", 9, text=RUMOUR)
        console.add(source, live("r", 10, "s", text="Pangolin", stance="deny"))
        assert "Pangolin" in str(wait_for(lambda: hook.refused))
        console.add(deletion("r"))
        files = [*(home / "monitor" / namespace).iterdir()]
        wait_for(lambda: not any(b"Pangolin" in file.read_bytes() for file in files))
        hook.status = 200
        assert wait_for(lambda: hook.taken)[0]["verdict"]["reasons"] == []


@pytest.mark.parametrize("replay", [(), (STORY, "--speed=max")])
def test_resolution_survives_a_kill_and_its_history_is_kept(start, replay):
    first, when = start("monitor", *replay), live("now").created_at
    if not replay:
        first.add(live("cake", text=RUMOUR))
    made = {"id": "r", "thread_id": "cake", "claim": RUMOUR, "label": "true"}
    made["resolved_at"] = "2025-03-04T12:00:00Z" if replay else when.isoformat()
    for version in (made, made | {"label": "false"}):
        assert first.post("/api/resolutions", json=[version]).status_code == 202
    earlier = made | {"resolved_at": "2020-01-01T00:00:00Z"}
    assert "has a later resolved_at" in first.post("/api/resolutions", json=[earlier]).text
    first.process.kill()
    first.process.wait()

    second = start("monitor", *replay)
    assert [v["basis"] for v in wait_for(lambda: second.queue(label="false"))] == ["resolution"]
    if not replay:
        second.add(live("again", text=RUMOUR))
        repeat = wait_for(lambda: second.queue(label="false", q="again"))[0]
        assert (repeat["basis"], repeat["checkpoint_minutes"]) == ("repeat", 0)
        assert second.get("/api/claimreview").json()[0]["reviewRating"]["alternateName"] == "False"
    assert second.post("/api/resolutions", json=[{"id": "r", "withdrawn": True}]).is_success
    wait_for(lambda: not second.queue(label="false"))
    assert "Use a new id" in second.post("/api/resolutions", json=[made]).text
    history = second.get("/api/resolutions?history=true").json()["resolutions"]
    assert [each["label"] for each in history] == ["true", "false", None]


def test_old_threads_are_pruned_while_it_runs(start):
    console = start("monitor", "--keep-days", 5 / 86400)
    console.add(live("s"))
    assert len(console.queue()) == 1
    wait_for(lambda: not console.queue())
