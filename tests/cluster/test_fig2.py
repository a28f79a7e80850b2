import asyncio
import csv

import pytest
import redis
from sklearn.metrics import f1_score

from tests.helpers import run

pytestmark = [pytest.mark.kafka, pytest.mark.corpora, pytest.mark.slow]


def draw(tiny_bert, folder, env=None):
    options = ["--encoder", tiny_bert, "--set", "epochs=2", "--seeds", 2, "--out", folder]
    said = run("reproduce", "fig2", *options, env=env).stderr
    assert (folder / "fig2.png").read_bytes().startswith(b"\x89PNG")
    return said, list(csv.DictReader((folder / "fig2.csv").open()))


def test_fig2_from_the_verdict_topic_equals_fig2_without_kafka(cluster, tiny_bert, tmp_path):
    said, streamed = draw(tiny_bert, tmp_path / "kafka", cluster.env)
    assert "seed 0 came from 1,344 messages on the verdict topic" in said
    from_topic = [row for row in streamed if row["via"] == "kafka"]
    assert [(row["seed"], row["stance"], int(row["hour"])) for row in from_topic] == [
        ("0", stance, hour) for stance in ("gold", "predicted") for hour in range(1, 25)
    ]

    predictions = [
        row
        for row in csv.DictReader((tmp_path / "kafka" / "predictions.csv").open())
        if (row["via"], row["stance"], row["checkpoint_minutes"]) == ("kafka", "gold", "60")
    ]
    gold, leanings = ([row[name] for row in predictions] for name in ("gold", "leaning"))
    assert float(from_topic[0]["macro_f1"]) == round(f1_score(gold, leanings, average="macro"), 4)

    said, embedded = draw(tiny_bert, tmp_path / "embedded")
    assert "every curve came from the embedded engine" in said
    assert [row | {"via": "embedded"} for row in streamed] == embedded

    async def topics():
        async with cluster.kafka.consumer() as consumer:
            return await consumer.topics()

    assert not [topic for topic in asyncio.run(topics()) if topic.startswith("private-")]
    assert redis.Redis.from_url(cluster.env["RUMORWATCH_REDIS"]).keys("{private-*") == []
