# From the repository's root: docker build -f docker/Dockerfile -t triage-bot .
FROM python:3.13-slim-bookworm AS wheels
COPY . /source
RUN pip wheel --no-cache-dir --wheel-dir /wheels /source

FROM python:3.13-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home triage \
    && install -d -o triage -g triage /data
RUN --mount=from=wheels,source=/wheels,target=/wheels \
    pip install --no-cache-dir --no-index --find-links /wheels triage-bot

USER 10001
ENV TRIAGE_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
# tini reaps what git and the sandbox leave behind.
ENTRYPOINT ["tini", "--", "triage-bot"]
CMD ["serve", "--host", "0.0.0.0"]
