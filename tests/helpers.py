"""Posts, and running the command as a user does."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from model.messages import Post

ROOT = Path(__file__).parent.parent
STORY = ROOT / "replay" / "demo" / "story.jsonl"
REPEATS, RESOLUTIONS = STORY.with_name("repeats.jsonl"), STORY.with_name("resolutions.csv")
COMMAND = [sys.executable, "-P", "-m", "streamer"]
START = datetime(2015, 1, 7, 11, 0, tzinfo=UTC)


def at(minutes):
    return START + timedelta(minutes=minutes)


def post(post_id, minutes=0, parent=None, thread="s", text=None, **fields):
    text = f"text of {post_id}" if text is None else text
    return Post(
        id=post_id, thread_id=thread, parent_id=parent, created_at=at(minutes), text=text, **fields
    )


def live(post_id, seconds_ago=0, thread=None, text=None, **fields):
    created = datetime.now(UTC) - timedelta(seconds=seconds_ago)
    text = text or f"Is {post_id} so?"
    return Post(id=post_id, thread_id=thread or post_id, created_at=created, text=text, **fields)


def deletion(post_id, thread="s", **fields):
    return Post(id=post_id, thread_id=thread, deleted=True, **fields)


def write_posts(path, posts):
    path.write_bytes(b"".join(each.to_json() + b"\n" for each in posts))
    return path


def run(*arguments, status=0, env=None, **options):
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=600,
        env=os.environ | (env or {}),
        **options,
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def rows(result):
    return [json.loads(line) for line in result.stdout.split("\n") if line]


def last_revisions(verdicts):
    """Return each checkpoint's last verdict, without the fields that name the run."""
    last = {}
    for verdict in sorted(verdicts, key=lambda each: each["revision"]):
        kept = {key: value for key, value in verdict.items() if key not in ("feed", "revision")}
        last[verdict["thread_id"], verdict["as_of"]] = kept
    return last


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


@contextmanager
def background(arguments, log, env=None):
    with log.open("w") as stream:
        process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            stdout=stream,
            stderr=stream,
            env=os.environ | (env or {}),
        )
    try:
        yield process
    finally:
        process.terminate()
        process.wait(90)


def wait_for_line(process, log, text):
    wait_for(lambda: text in log.read_text() or process.poll() is not None, 300)
    assert text in log.read_text()


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason}, and CI may not skip this test")
    pytest.skip(reason)


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        unavailable(f"{' and '.join(missing)} not installed")
