# docker compose -f docker/compose.yaml -f docker/compose.gpu.yaml up
x-gpu: &gpu
  environment:
    RUMORWATCH_DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: 1
            capabilities: [gpu]

services:
  agent: *gpu
  worker: *gpu
