FROM python:3.13-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium chromium-headless-shell fonts-noto-cjk tini \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml requirements.lock README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/requirements.lock '/source[cluster,metrics]' && rm -rf /source

WORKDIR /collections
# Chromium's helpers need a process that reaps them.
ENTRYPOINT ["tini", "--", "statewarc"]
