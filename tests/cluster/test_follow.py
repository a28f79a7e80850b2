import pytest

from tests.helpers import wait_for
from tests.live.server import Bluesky, serving

pytestmark = pytest.mark.kafka


def test_follow_publishes_every_post_of_a_chosen_thread_over_a_kill(cluster, stack):
    bluesky = stack.enter_context(serving(Bluesky(), "v2"))
    cluster.env |= bluesky.env
    follower = cluster.start("follow", "bluesky", "--keyword", "dam", until="Connected")
    wait_for(lambda: bluesky.connections)
    bluesky.post("ana", "x", "Lunch")
    source = bluesky.post("ana", "s", "The dam has burst")
    cluster.read("posts", at_least=1)
    follower.kill()
    replies = [bluesky.post("bo", n, "Source?", to=source) for n in range(50)]
    cluster.start("follow", "bluesky", "--keyword", "dam")
    wait_for(lambda: {post["id"] for post in cluster.read("posts")} == {source, *replies})
    assert {post["thread_id"] for post in cluster.read("posts")} == {source}
