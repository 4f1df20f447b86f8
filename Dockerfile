# The image of `transloom serve`. compose.yaml builds and runs it, and docs/operating.md explains both.
FROM ubuntu:24.04
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates g++ make python3 python3-dev python3-pip \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/transloom
COPY . .
ENV UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1
RUN make setup
ENV PATH=/opt/transloom/.venv/bin:$PATH HOME=/tmp
USER 1000:1000
WORKDIR /project
EXPOSE 8501
HEALTHCHECK --start-period=3m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/readyz', timeout=5)"]
ENTRYPOINT ["transloom", "serve", "--host", "0.0.0.0"]
CMD ["transloom.yaml", "--api-key-file=keys.txt"]
