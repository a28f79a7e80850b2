"""An agent that is wrong on purpose: it acknowledges a batch, and only then stores it.

Its own checks are off, or they would stop it before the suite could find anything missing.
"""

from aiokafka import TopicPartition

from streamer.cli.main import main
from streamer.cluster.continuity import Continuity
from streamer.cluster.pipeline import Pipeline

_settle = Pipeline.settle


async def _acknowledge_first(self, batch):
    await self.membership.acknowledge(
        {
            TopicPartition(topic, partition): max(offsets) + 1
            for partition, intake in batch.intakes.items()
            for topic, offsets in intake.offsets.items()
        }
    )
    await _settle(self, batch)


async def _unchecked(*_):
    pass


if __name__ == "__main__":
    Pipeline.settle = _acknowledge_first
    Continuity.audit = Continuity.check = _unchecked
    main()
