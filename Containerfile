# The cloud and the devices in one image, for x86-64 and aarch64. See docs/one-box.md.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/earmuff \
 && /opt/earmuff/bin/pip install --no-cache-dir --only-binary :all: \
      --constraint /source/constraints.txt '/source[cloud]'

FROM python:3.11-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends libportaudio2 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --groups audio --create-home --home-dir /data earmuff
COPY --from=build /opt/earmuff /opt/earmuff
ENV PATH=/opt/earmuff/bin:$PATH
USER earmuff
WORKDIR /data
VOLUME /data
ENTRYPOINT ["earmuff"]
CMD ["run", "--config", "/etc/earmuff.toml"]
