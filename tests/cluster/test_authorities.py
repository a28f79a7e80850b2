"""Statements on a real broker, with the real models."""

from datetime import UTC, datetime, timedelta

import pytest

from replay.kafka import partition_of
from tests.helpers import STORY, deletion, last_revisions, rows, run, wait_for
from tests.matcher.rig import rumour, statement

pytestmark = [pytest.mark.kafka, pytest.mark.large]


def test_denial_turns_a_live_thread_false_until_it_is_deleted(cluster, tmp_path):
    (tmp_path / "a.csv").write_text("platform,account\ntwitter,police")
    cluster.env["RUMORWATCH_AUTHORITIES"] = str(tmp_path / "a.csv")
    cluster.start("agent", until="Agent:")
    first = cluster.start("worker", until="Matcher:")
    standby = cluster.start("worker", until="Worker:")

    def current():
        verdicts = sorted(cluster.read(), key=lambda verdict: verdict["revision"])
        ours = [verdict for verdict in verdicts if verdict["thread_id"] == "s"]
        return {v["checkpoint_minutes"]: (v["label"], v["revision"]) for v in ours}

    source = rumour("BREAKING: the Skerry ferry has sunk with 200 passengers on board")
    denial = statement("Reports that the Skerry ferry has sunk are false.", id_="denied")
    assert partition_of(source.id, 4) != partition_of(denial.id, 4)
    source.created_at = datetime.now(UTC) - timedelta(minutes=20)
    denial.created_at = source.created_at + timedelta(minutes=10)
    cluster.send(source)
    wait_for(lambda: 15 in current())
    cluster.send(denial)
    untouched = {0: (None, 0), 5: (None, 0)}
    wait_for(lambda: current() == untouched | {None: ("false", 0), 15: ("false", 1)})

    # Whichever worker matches next has to learn of the finding from the topics.
    for worker in (first, standby):
        worker.kill()
    cluster.send(deletion("denied", "denied"))
    cluster.start("worker")
    wait_for(lambda: current() == untouched | {None: (None, 1), 15: (None, 2)})
    assert [finding["withdrawn"] for finding in cluster.read("findings")] == [False, True]


def test_replay_with_authorities_ends_as_score_does(cluster):
    listed = STORY.with_name("authorities.csv")
    offline = last_revisions(rows(run("score", STORY, "--authorities", listed)))
    assert "authority" in {verdict["basis"] for verdict in offline.values()}
    up = cluster.start("up", "--authorities", listed, until="Ready")
    run("replay", STORY, env=cluster.env)
    wait_for(lambda: last_revisions(cluster.read()) == offline)
    up.terminate()
    assert up.wait(60) == 0
    assert "Traceback" not in up.log.read_text()
