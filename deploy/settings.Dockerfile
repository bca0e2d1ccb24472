# An image that holds your settings and baselines. Build it in the folder of driftgate.yaml:
# docker build --file CHECKOUT/deploy/settings.Dockerfile --tag my-driftgate:1 .
ARG BASE=driftgate
FROM ${BASE}
COPY --chown=driftgate:driftgate . /etc/driftgate
