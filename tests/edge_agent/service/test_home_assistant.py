import json
from contextlib import contextmanager

from jinja2 import Environment

from edge_agent.camera_settings import CameraSettings
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.settings import BrokerSettings
from edge_agent.protocol.topics import Topics
from edge_agent.service.config import Config
from edge_agent.service.home_assistant import HomeAssistant
from tests.support.waiting import wait_until

CONFIG = "homeassistant/device/falcn_shop/config"


@contextmanager
def announced(broker, labels):
    link = Link(BrokerSettings(broker.url))
    home = HomeAssistant(Config(cameras=[CameraSettings(0, "door")]), Topics("shop"), link)
    home.announce(labels)
    with link.connected():
        yield home


def entities(subscriber):
    return wait_until(lambda: subscriber.latest(CONFIG))["components"]


def was_removed(subscriber, key):
    stubs = [message["components"].get(key) for message in subscriber.json(CONFIG)]
    return {"platform": "binary_sensor"} in stubs and stubs[-1] is None


def render(template, **variables):
    environment = Environment()
    environment.filters["to_json"] = json.dumps
    return environment.from_string(template).render(**variables)


def test_the_device_is_announced_again_when_home_assistant_returns(broker, subscriber):
    with announced(broker, ["tea"]):
        assert {"door_sees", "door_match", "door_has_tea", "door_health", "model"} <= entities(subscriber).keys()
        subscriber.publish("homeassistant/status", b"online")
        wait_until(lambda: len(subscriber.payloads(CONFIG)) == 2)


def test_sensors_of_labels_that_are_gone_are_removed_also_after_a_restart(broker, subscriber):
    with announced(broker, ["tea", "jam"]) as home:
        entities(subscriber)
        home.announce(["jam"])
        wait_until(lambda: was_removed(subscriber, "door_has_tea"))
    with announced(broker, ["rye"]):
        wait_until(lambda: was_removed(subscriber, "door_has_jam"))


def test_labels_stay_text_in_templates_and_never_share_a_sensor(broker, subscriber):
    labels = ["a b", "a/b", "a-b", "茶", 'x" }}{{ 1/0 }}\\']
    with announced(broker, labels):
        sensors = [entity for key, entity in entities(subscriber).items() if "_has_" in key]
    for label in labels:
        states = [render(sensor["value_template"], value_json={"objects": [{"label": label}]}) for sensor in sensors]
        assert states == ["ON" if other == label else "OFF" for other in labels]


def test_the_event_entity_ignores_repeats(broker, subscriber):
    with announced(broker, []):
        template = entities(subscriber)["door_match"]["value_template"]
    event = {"type": "new", "id": "a", "epoch": "e", "seq": 7, "label": "tea", "score": 1, "zone": None, "details": {}}
    fired = json.loads(render(template, value_json=event, this={"attributes": {}}))
    assert (fired["event_type"], fired["label"]) == ("new", "tea")
    assert render(template, value_json=event, this={"attributes": fired}) == ""
    assert render(template, value_json=event | {"seq": 8}, this={"attributes": fired})
