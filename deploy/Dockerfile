# One image for cores, agents and the server. From the repository's root:
#   docker build --file deploy/Dockerfile --tag agent-reach .
# With `--target agent`, a small one that runs only an agent of your own.
FROM python:3.11-slim AS source
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY agents agents
COPY contracts contracts
COPY coordinator coordinator
COPY reach_core reach_core

FROM source AS build-agent
# The image's own pip may be too old for --group. The environment gets none.
RUN pip install --no-cache-dir pip==26.3.1 \
    && python -m venv --without-pip /opt/reach \
    && pip --python /opt/reach/bin/python install --no-cache-dir --no-compile \
        --constraint constraints.txt --group agent \
    && pip --python /opt/reach/bin/python install --no-cache-dir --no-compile --no-deps .

FROM source AS build
RUN python -m venv /opt/reach \
    && /opt/reach/bin/pip install --no-cache-dir --constraint constraints.txt ".[tracing]"

FROM python:3.11-slim AS runtime
ENV PATH=/opt/reach/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1 REACH_HEALTH_FILE=/tmp/healthy
WORKDIR /project

FROM runtime AS agent
COPY --from=build-agent /opt/reach /opt/reach
RUN useradd --uid 10001 --home-dir /tmp reach
USER 10001:10001
# Copy or mount your agent's code at /project, and give its `module:name` as the command.
ENTRYPOINT ["python", "-m", "reach_agents"]

FROM runtime AS full
COPY --from=build /opt/reach /opt/reach
# For your own project, replace this line with a COPY. Leave .env and .reach out: agents share the image.
RUN reach init /project --template fulfillment
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --home-dir /tmp reach \
    && install -d -o reach /logins/server /logins/parser /logins/fulfillment /logins/exceptions
USER 10001:10001
EXPOSE 8000
CMD ["reach", "core"]
