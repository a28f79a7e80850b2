"""The console and the HTTP interface. They know messages, and neither the engine nor Kafka."""
