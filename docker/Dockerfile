# One image for the agent, the worker, the console and replay. Its torch brings the CUDA libraries with it.
FROM python:3.12-slim AS build
RUN python -m venv /opt/rumorwatch
COPY . /source
RUN --mount=type=cache,target=/root/.cache/pip /opt/rumorwatch/bin/pip install /source

FROM python:3.12-slim
COPY --from=build /opt/rumorwatch /opt/rumorwatch
RUN useradd --uid 10001 --create-home rumorwatch \
    && install --directory --owner rumorwatch /var/lib/rumorwatch
ENV PATH=/opt/rumorwatch/bin:$PATH \
    RUMORWATCH_HOME=/var/lib/rumorwatch \
    HF_HOME=/var/lib/rumorwatch/huggingface
USER rumorwatch
WORKDIR /var/lib/rumorwatch
ENTRYPOINT ["rumorwatch"]
CMD ["--help"]
