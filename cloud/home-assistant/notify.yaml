blueprint:
  name: earmuff - notify a phone
  description: >-
    Notifies a phone when earmuff hears one of the chosen classes during the chosen hours.
    `earmuff alert-test` notifies it at any hour.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    phone:
      name: Phone
      description: It needs the Home Assistant app.
      selector:
        device:
          filter:
            integration: mobile_app
    classes:
      name: Classes
      description: Choose them, or type those of your own model.
      default: [alarm, glass_break]
      selector:
        select:
          multiple: true
          custom_value: true
          options: [
            alarm, baby_cry, beep, cat, cough, dog_bark, door_knock, glass_break, gun_shot,
            running_water, siren, toilet_flush, vacuum_cleaner,
          ]
    from_time:
      name: From
      description: The hours may pass midnight. Two equal times mean all day.
      default: "00:00:00"
      selector:
        time:
    to_time:
      name: To
      default: "00:00:00"
      selector:
        time:
    with_late:
      name: Late events too
      description: Those that began over a minute ago, as when a device was offline.
      default: true
      selector:
        boolean:

mode: parallel
max: 100

variables:
  classes: !input classes
  from_time: !input from_time
  to_time: !input to_time
  with_late: !input with_late

triggers:
  - trigger: mqtt
    topic: earmuff/+/event
    qos: 1

conditions:
  - condition: template
    value_template: >-
      {% set event = trigger.payload_json %}
      {% set at = as_local(as_datetime(event.start)).strftime('%H:%M:%S') %}
      {% set in_hours = from_time <= at < to_time if from_time < to_time
                        else at >= from_time or at < to_time %}
      {{ event.test or (event.label in classes and in_hours and (with_late or not event.late)) }}

actions:
  - domain: mobile_app
    type: notify
    device_id: !input phone
    title: earmuff
    message: >-
      {% set event = trigger.payload_json %}
      {% if event.test %}This is a test. Alerts reach this phone.
      {% else %}{{ event.label | replace('_', ' ') | capitalize }} in {{ event.device }}
      {%- if event.late %}, earlier: {{ as_local(as_datetime(event.start)).strftime('%a %H:%M') }}
      {%- endif %}
      {% endif %}
    data:
      # An alert may come twice, and the second then replaces the first.
      tag: "earmuff-{{ trigger.payload_json.id }}"
      # These ask Android and iOS not to hold it back.
      ttl: 0
      priority: high
      push:
        interruption-level: time-sensitive
