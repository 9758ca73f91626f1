# From the repository's root: docker build -f docker/Dockerfile -t triage-bot .
FROM python:3.13-slim-trixie AS wheels
COPY . /source
RUN pip wheel --no-cache-dir --wheel-dir /wheels /source

FROM python:3.13-slim-trixie
# llc, lld and qemu-user run new assembly. Those of Debian 12 are too old for LoongArch.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates git lld llvm qemu-user tini \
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
