"""One batch, one transaction: fold it in, and store the checkpoints that are due with the state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import DecodeError, msgpack

from model.errors import UserError
from model.messages import Finding
from model.stance import Reading
from model.summary import Checkpoint
from streamer.engine.fold import Fold
from streamer.engine.ledger import Grid
from streamer.engine.schedule import Schedule, continue_revisions
from streamer.engine.state import FORMAT, PartitionHead, Setup
from streamer.engine.store import ConflictError, Store
from streamer.engine.workspace import Workspace

# Bounds the memory and the size of a transaction when a clock jumps past many threads.
_THREADS_PER_COMMIT = 500
_UNSETTLED_PER_COMMIT = 128
_REMEDY = "on Kafka run `rumorwatch rebuild`, or start afresh under another RUMORWATCH_NAMESPACE."


@dataclass
class Batch:
    """What has arrived on one partition."""

    readings: Sequence[Reading] = ()
    findings: Sequence[Finding] = ()
    # By feed. A tick moves the feed's stored clock for good; a clock holds for this batch alone.
    ticks: dict[str, int] = field(default_factory=dict)
    clocks: dict[str, int] = field(default_factory=dict)
    offsets: dict[str, int] = field(default_factory=dict)
    anchors: dict[str, tuple[int, int]] = field(default_factory=dict)
    published: Sequence[Checkpoint] = ()  # by a state that was lost
    follows: dict[str, int] = field(default_factory=dict)  # offsets that the state was seen to have


class Tracker:
    def __init__(self, store: Store, grid: Grid, encoder: str, partitions: int = 1) -> None:
        self._store = store
        self._grid = grid
        self._schedule = Schedule(grid, encoder)
        self._setup = Setup(FORMAT, encoder, grid.depth_levels, list(grid.minutes), partitions)
        self._published: dict[int, int] = {}  # the last commit whose checkpoints are known sent

    def head(self, partition: int) -> PartitionHead:
        return self._decode(self._store.head(partition))

    def offsets(self, partition: int) -> dict[str, int]:
        """Return how far the stored state has read each topic."""
        return self.head(partition).offsets

    def advance(
        self, partition: int, batch: Batch, *, settle: bool = False
    ) -> Iterator[list[Checkpoint]]:
        """Store a batch, and yield the checkpoints that are due.

        Ask for the next list only when the last is published. Until then it stays in the store's
        outbox, and comes again from whoever next advances the partition.

        A post that moves thousands of stored replies leaves its thread unsettled. Later batches,
        empty ones too, do that work and yield its checkpoints. With `settle`, none is left.
        """
        self._store.expire(partition)
        more = True
        while more:
            try:
                checkpoints, commit, clocks, more = self._step(partition, batch, settle)
            except ConflictError:
                continue  # folding is idempotent, so the batch can go on top of the other's work
            if checkpoints:
                yield checkpoints
            self._published[partition] = commit
            batch = Batch(clocks=clocks, follows=batch.follows | batch.offsets)

    def _step(
        self, partition: int, batch: Batch, settle: bool
    ) -> tuple[list[Checkpoint], int, dict[str, int], bool]:
        # 1. Take over whatever a crash left unpublished.
        stored_head = self._store.head(partition)
        head = self._decode(stored_head)
        if any(head.offsets.get(topic, 0) < offset for topic, offset in batch.follows.items()):
            raise UserError(
                "the stored state was wiped or rolled back, so its counts would be "
                "wrong. Stop the agents and workers, and run `rumorwatch rebuild`."
            )
        checkpoints = []
        if head.has_outbox and self._published.get(partition) != head.commits:
            outbox = msgpack.decode(self._store.outbox(partition), type=list[bytes])
            checkpoints = [Checkpoint.model_validate_json(raw) for raw in outbox]

        # 2. Fold the batch into its threads, and do some of the work that others left.
        workspace = Workspace(self._store, partition)
        unsettled = workspace.open_unsettled(_UNSETTLED_PER_COMMIT)
        continue_revisions(workspace, batch.published)
        Fold(workspace, self._grid).run(batch.readings, batch.findings)

        # 3. Move the clocks, and open the threads that they have reached.
        feeds = {feed for feed, _ in workspace.threads} | batch.ticks.keys()
        clocks = workspace.advance_clocks(feeds - batch.clocks.keys(), batch.ticks) | batch.clocks
        more = settle and (
            unsettled == _UNSETTLED_PER_COMMIT
            or not all(thread.state.is_settled for thread in workspace.threads.values())
        )
        for feed, clock in clocks.items():
            due = self._store.due(partition, feed, clock, _THREADS_PER_COMMIT)
            workspace.open((feed, thread_id) for thread_id in due)
            more |= len(due) == _THREADS_PER_COMMIT

        # 4. Number the checkpoints.
        for thread in workspace.threads.values():
            fired, upcoming = self._schedule.fire(thread, clocks[thread.feed])
            checkpoints += fired
            workspace.set_due(thread, upcoming)

        # 5. Commit state, offsets and checkpoints together.
        changes = workspace.changes(head.commits)
        if changes.fields or changes.due or batch.offsets or head.has_outbox:
            head.commits += 1
            head.has_outbox = bool(checkpoints)
            for topic, offset in batch.offsets.items():
                head.offsets[topic] = max(offset, head.offsets.get(topic, 0))
            for topic, (offset, stamp) in batch.anchors.items():
                old = head.anchors.get(topic, (0, 0))
                head.anchors[topic] = max(offset, old[0]), max(stamp, old[1])
            changes.head = msgpack.encode(head)
            changes.outbox = msgpack.encode([c.encoded for c in checkpoints])
            self._store.commit(partition, stored_head, changes)
        return checkpoints, head.commits, clocks, more

    def _decode(self, stored: bytes | None) -> PartitionHead:
        if stored is None:
            return PartitionHead(self._setup)
        try:
            head = msgpack.decode(stored, type=PartitionHead)
        except DecodeError:
            raise UserError(
                f"the stored state is not in format {FORMAT}. "
                f"Go back to the rumorwatch that wrote it, or {_REMEDY}"
            ) from None
        if head.setup.partitions != self._setup.partitions:
            # A rebuild cannot help: each thread's records stay in the partition that it had.
            raise UserError(
                f"the number of partitions has changed from {head.setup.partitions} to "
                f"{self._setup.partitions}, which would split threads between them. "
                "Start afresh under another RUMORWATCH_NAMESPACE."
            )
        for name in Setup.__struct_fields__:
            old, new = getattr(head.setup, name), getattr(self._setup, name)
            if old != new:
                raise UserError(
                    f"the stored state was built with {name} {old}, and this run has {new}. "
                    f"Go back to that setting, or {_REMEDY}"
                )
        return head
