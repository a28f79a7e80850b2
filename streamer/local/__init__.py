"""Kafka, Redis and our own processes, run on this machine."""
