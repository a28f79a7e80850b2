"""The engine on Kafka: agent, worker and subscriber."""
