"""The outside world as messages: files, corpora, and publishing them to Kafka."""
