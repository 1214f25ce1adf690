"""Home Assistant's device discovery: one retained message that describes every entity of this device."""

import hashlib
import json
import logging
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from edge_agent.camera_settings import CameraSettings
from edge_agent.mqtt.connection import Message
from edge_agent.mqtt.link import Link
from edge_agent.protocol.topics import Topics
from edge_agent.service.config import Config
from edge_agent.service.versions import versions

log = logging.getLogger(__name__)

Entities = dict[str, dict[str, Any]]

_FEW_LABELS = 20
"""Unless labels are chosen, a model with no more than these gets a presence sensor for each."""

# An event that is sent again must not fire an automation again. An empty answer makes Home Assistant ignore it.
_EVENT_TEMPLATE = (
    "{% set e = value_json %}"
    "{% if e.epoch != this.attributes.get('epoch') or e.seq > this.attributes.get('seq', 0) %}"
    "{{ dict(event_type=e.type, id=e.id, epoch=e.epoch, seq=e.seq, label=e.label, score=e.score, zone=e.zone,"
    " details=e.details) | to_json }}"
    "{% endif %}"
)
_PROBLEM_TEMPLATE = (
    "{{ 'ON' if value_json.outbox.error or value_json.cameras.values() | selectattr('error') | list else 'OFF' }}"
)


class _Announcement(msgspec.Struct):
    components: Entities


class HomeAssistant:
    """Keeps the retained discovery message that describes the device's entities to Home Assistant."""

    def __init__(self, config: Config, topics: Topics, link: Link) -> None:
        self._config, self._topics, self._link = config, topics, link
        self._id = f"falcn_{_key(topics.device)}"
        self._topic = f"{config.home_assistant.prefix}/device/{self._id}/config"
        self._lock = threading.RLock()
        self._entities: Entities = {}
        link.subscribe(f"{config.home_assistant.prefix}/status", self._greet)
        link.subscribe(self._topic, self._tidy)

    def announce(self, labels: Sequence[str]) -> None:
        """Describe the device as it is with a model that knows these labels."""
        chosen = self._config.home_assistant.labels
        if chosen is None:
            chosen = list(labels) if len(labels) <= _FEW_LABELS else []
        for label in sorted(set(chosen) - set(labels)):
            log.warning("home_assistant: the model has no label `%s`, so its sensor stays off", label)
        entities = self._device_entities()
        for camera in self._config.cameras:
            entities |= self._camera_entities(camera, chosen)
        with self._lock:
            earlier = self._entities
            self._entities = {key: entity | {"unique_id": f"{self._id}_{key}"} for key, entity in entities.items()}
            self._publish(earlier)

    def _greet(self, message: Message) -> None:
        if message.payload == b"online" and not message.retained:
            self._publish({})

    def _tidy(self, message: Message) -> None:
        """An earlier run may have announced cameras or labels that are gone now."""
        with suppress(msgspec.DecodeError):
            if message.retained:
                self._publish(msgspec.json.decode(message.payload, type=_Announcement).components)

    def _publish(self, earlier: Entities) -> None:
        with self._lock:
            # An entity is removed by announcing it with nothing but its platform.
            gone = {key: {"platform": earlier[key].get("platform")} for key in earlier.keys() - self._entities.keys()}
            if gone:
                self._link.publish(self._topic, self._describe(self._entities | gone))
            self._link.retain(self._topic, self._describe(self._entities))

    def _describe(self, entities: Entities) -> bytes:
        release = versions()["falcn"]
        device = {"identifiers": [self._id], "name": self._topics.device, "model": "falcn agent", "sw_version": release}
        origin = {"name": "falcn", "sw_version": release}
        shared = {"availability_topic": self._topics.availability, "qos": 1}
        return msgspec.json.encode({"device": device, "origin": origin, **shared, "components": entities})

    def _device_entities(self) -> Entities:
        return {
            "model": self._diagnostic("Model", "{{ value_json.model }}"),
            "problem": self._diagnostic("Problem", _PROBLEM_TEMPLATE, platform="binary_sensor", device_class="problem"),
            "outbox": self._diagnostic("Waiting events", "{{ value_json.outbox.depth }}", state_class="measurement"),
            "temperature": self._diagnostic(
                "Temperature", "{{ value_json.temperature }}", device_class="temperature", unit_of_measurement="°C"
            ),
        }

    def _camera_entities(self, camera: CameraSettings, labels: Sequence[str]) -> Entities:
        key, name = _key(camera.name), camera.name
        state = self._topics.camera(name, "state")
        health = f"value_json.cameras.get({_text(name)}, {{}}).get('health')"
        entities: Entities = {
            f"{key}_sees": {
                "platform": "sensor",
                "name": f"{name} sees",
                "icon": "mdi:eye",
                "state_topic": state,
                "value_template": "{{ (value_json.label or ('a match' if value_json.objects else 'nothing'))[:255] }}",
                "json_attributes_topic": state,
            },
            f"{key}_match": {
                "platform": "event",
                "name": f"{name} match",
                "event_types": ["new", "update", "end"],
                "state_topic": self._topics.camera(name, "match"),
                "value_template": _EVENT_TEMPLATE,
            },
            f"{key}_health": self._diagnostic(f"{name} health", f"{{{{ {health} }}}}"),
        }
        if camera.snapshots:
            picture = {"image_topic": self._topics.camera(name, "snapshot"), "content_type": "image/jpeg"}
            entities[f"{key}_snapshot"] = {"platform": "image", "name": f"{name} snapshot", **picture}
        for label in labels:
            present = f"{_text(label)} in value_json.objects | map(attribute='label')"
            entities[f"{key}_has_{_key(label)}"] = {
                "platform": "binary_sensor",
                "name": f"{name} {label}",
                "device_class": "occupancy",
                "state_topic": state,
                "value_template": f"{{{{ 'ON' if {present} else 'OFF' }}}}",
            }
        return entities

    def _diagnostic(self, name: str, template: str, **more: str) -> dict[str, Any]:
        source = {"state_topic": self._topics.status, "value_template": template}
        return {"platform": "sensor", "name": name, "entity_category": "diagnostic", **source, **more}


def _key(name: str) -> str:
    """An identifier of the few characters that discovery allows. Different names never share one."""
    if re.fullmatch("[A-Za-z0-9-]+", name):
        return name
    return f"{re.sub('[^A-Za-z0-9]+', '-', name)}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _text(name: str) -> str:
    """A name as a string in a template, where it can never be taken for code."""
    return json.dumps(name, ensure_ascii=False)
