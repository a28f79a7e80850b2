"""Taking events and fetched posts into the journal, if their threads are wanted."""

import logging
from collections.abc import Collection

from pydantic_core import from_json

from model import times
from model.errors import BadMessageError
from model.messages import Post, check_size, validate, whole_characters
from replay.formats import MISSHAPEN, bluesky, jetstream
from replay.formats.items import Account, Fields, Record, Skipped
from replay.live.journal import Journal, State
from replay.live.selection import Selection
from replay.report import Report

_INDEXED_AFTER = 3 * times.SECOND  # the AppView is a little behind the stream

log = logging.getLogger(__name__)


class Sieve:
    def __init__(self, selection: Selection, journal: Journal, report: Report) -> None:
        self._selection, self._journal, self._report = selection, journal, report
        self.accounts: Collection[str] = ()  # by DID
        self.authorities: Collection[str] = ()
        self.events = 0

    def take_frame(self, frame: bytes) -> None:
        self.events += 1
        try:
            check_size(frame)
            event = jetstream.flattened(from_json(whole_characters(frame)))
            self._move_cursor(event)
            self._take_event(event)
        except MISSHAPEN as error:
            cause = str(error) if isinstance(error, BadMessageError) else "not one of its events"
            self._report.reject(f"Jetstream, frame {self.events}", cause)

    def take_view(self, view: Record) -> None:
        try:
            if "record" in view:
                post = bluesky.own_fields(view)
                self._journal.set_handle(bluesky.did_of(post["id"]), post["author"])
                self._take_post(post, view["record"])
        except MISSHAPEN as error:
            cause = str(error) if isinstance(error, BadMessageError) else "not the view of a post"
            self._report.reject("The AppView", cause)

    def follow(self, thread: str) -> None:
        """Release what was held of a thread, and have it fetched if we missed its beginning."""
        self._journal.release(thread)
        if not self._journal.knows(thread):
            self._journal.ask_for(thread, _INDEXED_AFTER)

    def _move_cursor(self, event: Record) -> None:
        cursor, seq = self._journal.cursor, event.get("seq")
        # After the next break, a wild time would skip everything, or begin far back.
        age = times.now() - times.to_micros(event["seen"]) if event["seen"] else None
        if age is not None and -times.HOUR < age < times.MAX_AGE:
            cursor.seen = times.to_micros(event["seen"])
            cursor.seq = seq if type(seq) is int and 0 <= seq < 10**15 else None

    def _take_event(self, event: Record) -> None:
        if event["kind"] in ("error", "info"):
            log.warning("Jetstream says: %.80s", event.get("error") or event.get("name"))
        elif event["kind"] == "identity":
            self._journal.forget_handle(str(event["did"]))  # only the AppView checks a handle
        for item in jetstream.read(event):
            if isinstance(item, Account):
                # The overlap after a break must not remove what an account has posted since.
                if self._journal.is_first(str(item)):
                    (self._journal.remove if item.removed else self._journal.restore)(item.prefix)
            elif isinstance(item, Skipped):
                self._report.skipped[item.kind] += 1
            elif isinstance(item, dict) and item.get("deleted"):
                self._journal.remove(item["id"])
            elif isinstance(item, dict):
                self._take_post(item, event["record"])

    def _take_post(self, fields: Fields, record: Record) -> None:
        journal, thread, quoted = self._journal, str(fields["thread_id"]), bluesky.quoted_by(record)
        state = journal.thread_state(thread)
        by_authority = bluesky.did_of(fields["id"]) in self.authorities
        if state is None and not by_authority and not self._chooses(fields, record, quoted):
            self._report.skipped["posts of other threads"] += 1
            return
        if journal.is_gone(fields["id"]):
            self._report.skipped["posts that are gone"] += 1
            return
        if not bluesky.POST_URI.fullmatch(thread):
            raise BadMessageError("its root is not a post")
        post, matches = validate(Post, fields), self._selection.has_keyword(fields["text"])
        is_new = journal.add(post, quoted, matches, state or State.HELD)
        if state != State.DUE:
            journal.hold(thread)
            replies = journal.count_reply(thread) if is_new and not post.is_source else 0
            if by_authority or replies >= self._selection.min_replies:
                self.follow(thread)

    def _chooses(self, fields: Fields, record: Record, quoted: str | None) -> bool:
        selection = self._selection
        return selection.is_in_language(record.get("langs")) and (
            selection.takes_all
            or bluesky.did_of(fields["id"]) in self.accounts
            or selection.has_keyword(fields["text"])
            # The stream does not hold a quote's text, so only posts that we have seen count.
            or bool(quoted and self._journal.had_keyword(quoted))
        )
