"""A subscriber that shares no code with the agent."""

import json
import threading
import uuid

from paho.mqtt.client import Client, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.waiting import wait_until


class Subscriber:
    """Records the messages on `pattern`, in a session that the broker keeps while it is away."""

    def __init__(self, port, pattern="#", keepalive=60):
        self.messages = []
        self._port, self._keepalive, self._subscribed = port, keepalive, threading.Event()
        self.client = client = Client(CallbackAPIVersion.VERSION2, f"test-{uuid.uuid4().hex[:8]}", clean_session=False)
        client.reconnect_delay_set(0.05, 0.2)
        client.on_connect = lambda *_: client.subscribe(pattern, qos=1)
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_disconnect = lambda *_: self._subscribed.clear()
        client.on_message = lambda _client, _data, message: self.messages.append(message)

    def __enter__(self):
        self.client.connect("127.0.0.1", self._port, self._keepalive)
        self.client.loop_start()
        self.wait_subscribed()
        return self

    def __exit__(self, *_):
        self.client.disconnect()

    def wait_subscribed(self):
        wait_until(self._subscribed.is_set)

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def payloads(self, pattern):
        return [message.payload for message in list(self.messages) if topic_matches_sub(pattern, message.topic)]

    def json(self, pattern):
        return [json.loads(payload) for payload in self.payloads(pattern)]

    def latest(self, pattern):
        return (self.json(pattern) or [{}])[-1]

    def events(self):
        """In order of first arrival, without repeats."""
        return list({(event["epoch"], event["seq"]): event for event in self.json("falcn/+/+/match")}.values())

    def story(self):
        return [(event["type"], event["label"]) for event in self.events() if event["type"] != "update"]
