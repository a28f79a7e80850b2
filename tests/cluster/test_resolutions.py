"""Resolutions on a real broker."""

import pytest

from tests.console.rig import RUMOUR, Console
from tests.helpers import REPEATS, RESOLUTIONS, STORY, last_revisions, live, rows, run, wait_for

pytestmark = pytest.mark.kafka


@pytest.mark.large
def test_with_two_workers_a_replay_with_resolutions_equals_score(cluster):
    inputs = STORY, REPEATS, "--resolutions", RESOLUTIONS
    offline = last_revisions(rows(run("score", *inputs)))
    assert {"repeat", "resolution"} <= {verdict["basis"] for verdict in offline.values()}
    cluster.start("worker", until="Worker:")
    cluster.start("up", "--no-console", until="Ready")
    run("replay", *inputs, env=cluster.env)
    wait_for(lambda: last_revisions(cluster.read()) == offline, 240)


def test_resolve_spreads_corrects_and_withdraws(cluster):
    up = cluster.start("up", until="Ready")
    console = Console(up, up.log)
    console.add(*(live(f"t{n}", text=RUMOUR) for n in range(8)))
    wait_for(lambda: len(console.queue()) == 8)
    cluster.send(("k", b'{"id": "bad"}'), topic="resolutions")
    assert "has no verdict" in run("resolve", "t9", "true", env=cluster.env, status=1).stderr

    for word, label in (("true", "true"), ("false", "false"), ("withdraw", None)):
        run("resolve", "t0", word, "--by", "Desk", env=cluster.env)
        wait_for(lambda label=label: {v["label"] for v in console.queue()} == {label})
    history = console.get("/api/resolutions?history=true").json()["resolutions"]
    assert (len(history), len({each["id"] for each in history})) == (3, 1)
    assert "label: Field required" in cluster.read("rejected", at_least=1)[0]["reason"]
