# The agent for arm64 (a Raspberry Pi) and amd64. From the repository's root:
#   docker build --platform linux/arm64 -f deploy/docker/Dockerfile -t falcn-agent .
FROM python:3.12-slim-bookworm AS build
COPY pyproject.toml README.md /source/
COPY edge_agent /source/edge_agent
COPY trainer /source/trainer
COPY models /source/models
RUN python -m venv /opt/falcn && /opt/falcn/bin/pip install --no-cache-dir --prefer-binary /source

FROM python:3.12-slim-bookworm
RUN useradd --uid 10001 --groups video --home-dir /var/lib/falcn --no-create-home falcn \
    && install -d -o falcn -m 700 /var/lib/falcn
COPY --from=build /opt/falcn /opt/falcn
ENV PATH=/opt/falcn/bin:$PATH STATE_DIRECTORY=/var/lib/falcn
USER 10001
VOLUME /var/lib/falcn
ENTRYPOINT ["falcn-agent"]
CMD ["run", "--config", "/etc/falcn/agent.toml"]
