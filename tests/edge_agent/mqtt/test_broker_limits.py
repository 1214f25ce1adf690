"""The limits that an MQTT 5 broker states as it accepts a connection, all of which paho leaves to its caller."""

import pytest

from edge_agent.mqtt import connection
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.settings import BrokerError, BrokerSettings
from tests.support.servers import Mosquitto, Relay
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until


def test_a_message_that_is_too_large_for_the_broker_does_not_cost_the_connection(tmp_path, caplog):
    with Mosquitto(tmp_path, "max_packet_size 1000") as broker, Subscriber(broker.port) as subscriber:
        link, connections = Link(BrokerSettings(broker.url)), []
        link.on_connect(connections.append)
        link.retain("config", bytes(1000))
        link.retain("state", bytes(950))
        with link.connected():
            wait_until(lambda: subscriber.payloads("state"))
    assert len(connections) == 1
    assert "refuses config (it takes messages of up to 1,000 bytes)" in caplog.text


def test_no_more_messages_are_under_way_than_the_broker_allows(tmp_path):
    with Mosquitto(tmp_path, "max_inflight_messages 2") as broker, Relay(broker.port) as relay:
        line = connection.Connection.open(BrokerSettings(f"mqtt://127.0.0.1:{relay.port}"))
        line.publish("events", b"first", print)
        wait_until(lambda: line.poll(0.05) and line.settled)
        relay.silent = True
        for _ in range(10):
            line.publish("events", b"<next>", print)
        line.subscribe("<last>", print)
        wait_until(lambda: line.poll(0.05) and b"<last>" in relay.swallowed)
        line.close(goodbye=False)
    assert relay.swallowed.count(b"<next>") == 2


@pytest.mark.parametrize("setting", ["retain_available false", "max_qos 0"])
@pytest.mark.parametrize("will", ["availability", None])
def test_a_broker_without_retained_messages_or_qos_1_is_named(tmp_path, setting, will):
    with Mosquitto(tmp_path, setting) as broker:
        link = Link(BrokerSettings(broker.url), "device", will)
        with pytest.raises(BrokerError, match="needs retained messages and QoS 1"), link.connected():
            pass


def test_the_broker_is_told_to_keep_huge_messages_away(broker, subscriber, monkeypatch):
    monkeypatch.setattr(connection, "MAX_INCOMING_BYTES", 1000)
    link, received = Link(BrokerSettings(broker.url)), []
    link.subscribe("picture", received.append)
    with link.connected():
        wait_until(lambda: link.uptime)
        for _ in range(25):  # more than mosquitto has under way by default
            subscriber.publish("picture", bytes(2000))
        subscriber.publish("picture", b"small")
        assert [message.payload for message in wait_until(lambda: received)] == [b"small"]
