# The image of the Helm chart and of the PaddleJob examples. Its context is the unpacked archive:
#
#   cd muster-VERSION-linux-x86_64 && docker build -f share/muster/container/Dockerfile -t muster:VERSION .
#
# NVIDIA's container runtime supplies the driver. cuBLASLt, cuDNN and NCCL come with the archive or with BASE.
ARG BASE=debian:12-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends libibverbs1 ibverbs-providers \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 7341 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin muster \
 && ln -s /opt/muster/bin/muster /usr/local/bin/muster

COPY . /opt/muster

USER 7341:7341
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENTRYPOINT ["/opt/muster/bin/muster"]
CMD ["check"]
