# docker build --file deploy/Dockerfile --tag driftgate .
ARG PYTHON=python:3.11-slim

FROM ${PYTHON} AS build
# With `text` among them, the embedding model goes into the image too.
ARG EXTRAS=postgres,image
ENV HF_HOME=/opt/driftgate/models
COPY . /source
RUN python -m venv --without-pip /opt/driftgate \
    && python -m pip --python /opt/driftgate/bin/python install --no-cache-dir --constraint /source/constraints.txt \
        "/source[${EXTRAS}]" \
    && /opt/driftgate/bin/python -c "from filters.text import embeddings as model; model.has_extra() and model.find_model(None)" \
    && chmod -R a+rX /opt/driftgate

FROM ${PYTHON}
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --no-create-home --home-dir /var/lib/driftgate driftgate \
    && install --directory --owner driftgate --group driftgate /etc/driftgate /var/lib/driftgate
COPY --from=build /opt/driftgate /opt/driftgate
ENV PATH=/opt/driftgate/bin:${PATH} \
    HF_HOME=/opt/driftgate/models \
    HF_HUB_OFFLINE=1 \
    PYTHONUNBUFFERED=1 \
    DRIFTGATE_CONFIG=/etc/driftgate/driftgate.yaml \
    DRIFTGATE_STATE=/var/lib/driftgate/state \
    DRIFTGATE_LISTEN=0.0.0.0:9464
USER 10001
WORKDIR /var/lib/driftgate
EXPOSE 9464
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "from http.client import HTTPConnection as C; c = C('127.0.0.1', 9464); c.request('GET', '/healthz'); c.getresponse()"]
ENTRYPOINT ["driftgate"]
CMD ["run"]
