# One machine with earmuff and an MQTT broker. See docs/one-box.md.
# Both share the host's network and listen only on its loopback.
services:
  earmuff:
    build:
      context: .
      dockerfile: Containerfile
    network_mode: host
    restart: unless-stopped
    depends_on: [mosquitto]
    environment:
      EARMUFF_CLOUD_MQTT: ${EARMUFF_CLOUD_MQTT:-mqtt://127.0.0.1}
    volumes:
      - earmuff:/data
      - type: bind
        source: ./earmuff.toml
        target: /etc/earmuff.toml
        read_only: true
    # For microphones:
    # devices: [/dev/snd]
    ulimits:
      memlock: -1 # so that the devices can keep audio out of swap
      core: 0
    cap_drop: [ALL]

  mosquitto:
    image: eclipse-mosquitto:2
    command: [mosquitto] # without a configuration: loopback only, and no password
    network_mode: host
    restart: unless-stopped

volumes:
  earmuff:
