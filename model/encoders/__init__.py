"""Text to integer vectors, on ONNX Runtime or torch."""
