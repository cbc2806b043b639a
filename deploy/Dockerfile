# One image for cores, agents and the server. From the repository's root:
#   docker build --file deploy/Dockerfile --tag agent-reach .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY agents agents
COPY contracts contracts
COPY coordinator coordinator
COPY reach_core reach_core
RUN python -m venv /opt/reach \
    && /opt/reach/bin/pip install --no-cache-dir --constraint constraints.txt ".[tracing]"

FROM python:3.11-slim
COPY --from=build /opt/reach /opt/reach
ENV PATH=/opt/reach/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1 REACH_HEALTH_FILE=/tmp/healthy
WORKDIR /project
# For your own project, replace this line with a COPY. Leave .env and .reach out: agents share the image.
RUN reach init /project --template fulfillment
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --home-dir /tmp reach \
    && install -d -o reach /logins/server /logins/parser /logins/fulfillment /logins/exceptions
USER 10001:10001
EXPOSE 8000
CMD ["reach", "core"]
