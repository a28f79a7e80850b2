"""What a verdict means: messages, networks and their training. Knows no transport."""

import os

# ONNX Runtime reports to its maker unless this is set before anything imports it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
