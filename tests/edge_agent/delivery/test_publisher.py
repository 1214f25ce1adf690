import json
import signal
import time
from contextlib import closing, contextmanager

import pytest
from msgspec.structs import replace

from edge_agent.delivery import publisher as module
from edge_agent.delivery.outbox import Outbox
from edge_agent.delivery.publisher import OutboxPublisher
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.settings import BrokerSettings
from edge_agent.protocol.topics import Topics
from edge_agent.service.config import OutboxSettings
from tests.support.events import event
from tests.support.servers import Mosquitto, Relay
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until


@contextmanager
def delivery(url, folder, resend_seconds=30):
    outbox, link = Outbox(folder, 10_000), Link(BrokerSettings(url, keepalive=1))
    with closing(OutboxPublisher(outbox, link, Topics("shop"), resend_seconds, OutboxSettings().rate)) as publisher:
        link.start()
        yield publisher, outbox, link


def poll_until(publisher, condition):
    return wait_until(lambda: publisher.poll() or condition())


def arrivals(subscriber):
    return [event["seq"] for event in subscriber.json("falcn/+/+/match")]


def marked(subscriber):
    return subscriber.latest("falcn/shop/reply/delivered").get("seq")


def numbers(subscriber):
    return [event["seq"] for event in subscriber.events()]


@contextmanager
def absent_subscriber(folder):
    """A stopped broker that has saved a subscriber's session."""
    with Mosquitto(folder, "persistence true") as broker, Subscriber(broker.port) as listener:
        broker.stop()
        yield broker, listener


def test_events_wait_for_a_broker_that_is_down_at_start(tmp_path):
    with absent_subscriber(tmp_path) as (broker, subscriber), delivery(broker.url, tmp_path) as (publisher, outbox, _):
        publisher.publish([event()] * 100)
        assert outbox.depth == 100
        broker.start()
        poll_until(publisher, lambda: len(numbers(subscriber)) == 100 and outbox.depth == 0)
    assert numbers(subscriber) == list(range(1, 101))
    assert not any(message.retain for message in subscriber.messages)


def test_events_that_a_dying_broker_acknowledged_are_sent_again(tmp_path):
    with Mosquitto(tmp_path, "persistence true") as broker:
        with Subscriber(broker.port) as subscriber:
            pass
        broker.stop()  # saves the session
        broker.start()
        with delivery(broker.url, tmp_path) as (publisher, outbox, _):
            publisher.publish([event()] * 5)
            wait_until(lambda: outbox.depth == 0)
            publisher.poll()
            broker.kill()
            broker.start()
            with subscriber:
                wait_until(lambda: numbers(subscriber) == [1, 2, 3, 4, 5])


@pytest.mark.parametrize("marker_read", [False, True])
def test_a_stop_just_after_a_broker_has_lost_events_keeps_them(tmp_path, broker, marker_read):
    outbox, link = Outbox(tmp_path, 100), Link(BrokerSettings(broker.url))
    link.on_connect((connections := []).append)
    with closing(OutboxPublisher(outbox, link, Topics("shop"), 30, 4)) as publisher:
        link.start()
        publisher.publish([event()] * 6)
        poll_until(publisher, lambda: outbox.depth == 0)
        broker.kill()
        broker.start()
        wait_until(lambda: len(connections) == 2 and not link.error and (outbox.depth or not marker_read))
    with Subscriber(broker.port) as subscriber, delivery(broker.url, tmp_path):
        wait_until(lambda: 6 in numbers(subscriber))


def test_a_silent_partition_is_noticed_and_nothing_is_lost(tmp_path, broker, subscriber):
    with Relay(broker.port) as path, delivery(f"127.0.0.1:{path.port}", tmp_path) as (publisher, outbox, _):
        publisher.publish([event()])
        wait_until(lambda: outbox.depth == 0)
        path.silent = True
        publisher.publish([event()] * 40)
        wait_until(lambda: b'"seq":2' in path.swallowed)
        path.silent = False
        poll_until(publisher, lambda: len(numbers(subscriber)) == 41)
    assert numbers(subscriber) == list(range(1, 42))


def test_events_leave_the_disk_once_the_broker_has_outlived_them(tmp_path, broker):
    with delivery(broker.url, tmp_path, resend_seconds=0.1) as (publisher, outbox, link):
        publisher.publish([event()])
        wait_until(lambda: (link.retain("beat", b"1"), publisher.poll(), outbox.first == 1)[-1])


def test_a_clean_stop_leaves_nothing_to_send_again(tmp_path, broker):
    with delivery(broker.url, tmp_path) as (publisher, outbox, _):
        publisher.publish([event()])
        wait_until(lambda: outbox.depth == 0)
    assert Outbox(tmp_path, 10).depth == 0


def test_events_that_the_access_rules_refuse_are_kept_until_allowed(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0.05)
    rules = tmp_path / "acl"
    rules.write_text("topic read #\n")
    with (
        Mosquitto(tmp_path, f"acl_file {rules}") as broker,
        Subscriber(broker.port) as subscriber,
        delivery(broker.url, tmp_path) as (publisher, outbox, _),
    ):
        publisher.publish([event()] * 40)
        assert wait_until(lambda: publisher.refusal) == "not authorized"
        assert outbox.depth == 40
        rules.write_text("topic readwrite #\n")
        broker.process.send_signal(signal.SIGHUP)
        wait_until(lambda: (publisher.poll(), len(numbers(subscriber)) == 40 and not publisher.refusal)[-1])


def test_a_backlog_does_not_overrun_a_slow_subscriber(tmp_path, broker):
    """Unpaced, these would be past mosquitto's queue of 1,000 before the subscriber had taken a hundred."""
    with Subscriber(broker.port, "falcn/+/+/match") as slow, closing(Outbox(tmp_path, 10_000)) as backlog:
        slow.client.on_message = lambda _client, _data, message: (time.sleep(0.005), slow.messages.append(message))
        backlog.add([event()] * 1500)
        backlog.close()
        with delivery(broker.url, tmp_path) as (publisher, _, _):
            poll_until(publisher, lambda: slow.messages and json.loads(slow.messages[-1].payload)["seq"] == 1500)
    assert arrivals(slow) == list(range(1, 1501))


def test_an_ordinary_reconnect_repeats_nothing(tmp_path, broker, subscriber):
    with Relay(broker.port) as path, delivery(f"127.0.0.1:{path.port}", tmp_path) as (publisher, _, link):
        link.on_connect((connections := []).append)
        for turn in range(1, 4):
            publisher.publish([event()] * 5)
            poll_until(publisher, lambda: marked(subscriber) == 5 * turn)  # noqa: B023
            earlier = len(connections)
            path.cut()
            wait_until(lambda: len(connections) > earlier)  # noqa: B023
        publisher.publish([event()])
        poll_until(publisher, lambda: marked(subscriber) == 16)
    assert arrivals(subscriber) == list(range(1, 17))


def test_a_forged_marker_cannot_make_it_skip_events(tmp_path, broker, subscriber):
    with closing(Outbox(tmp_path, 10)) as backlog:
        backlog.add([event()] * 5)
        forged = {"epoch": backlog[0].epoch, "seq": 5, "digest": "0" * 16}
    subscriber.publish("falcn/shop/reply/delivered", json.dumps(forged), retain=True)
    with delivery(broker.url, tmp_path):
        wait_until(lambda: arrivals(subscriber) == [1, 2, 3, 4, 5])


def test_a_broker_that_refuses_the_marker_still_gets_every_event(tmp_path):
    (tmp_path / "acl").write_text("topic readwrite falcn/+/+/match\n")
    with (
        Mosquitto(tmp_path, f"acl_file {tmp_path}/acl") as broker,
        Subscriber(broker.port) as subscriber,
        delivery(broker.url, tmp_path) as (publisher, _, _),
    ):
        for count in range(1, 4):
            publisher.publish([event()])
            poll_until(publisher, lambda: len(numbers(subscriber)) == count)  # noqa: B023


@pytest.mark.parametrize("limit", ["max_packet_size 3000", "message_size_limit 3000"], ids=["stated", "unstated"])
@pytest.mark.parametrize("size", [2700, 9000])
def test_an_oversized_event_arrives_abridged_and_in_its_place(tmp_path, limit, size, monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0.05)
    with Mosquitto(tmp_path, limit) as broker, Subscriber(broker.port) as subscriber:
        with delivery(broker.url, tmp_path) as (publisher, outbox, _):
            publisher.publish([event(), replace(event(), details={"story": "x" * size}), event()])
            poll_until(publisher, lambda: 3 in numbers(subscriber))
        assert [(e["seq"], e["label"], "abridged" in e) for e in subscriber.events()] == [
            (1, "tea", False),
            (2, "tea", True),
            (3, "tea", False),
        ]
        assert (outbox.dropped, arrivals(subscriber).count(1)) == (0, 1)


def test_a_limit_that_a_restarted_broker_has_gained_is_found(tmp_path):
    large = replace(event(), details={"story": "x" * 2700})
    with Mosquitto(tmp_path) as broker, delivery(broker.url, tmp_path) as (publisher, outbox, _):
        publisher.publish([large])
        wait_until(lambda: outbox.depth == 0)
        broker.kill()
        with (tmp_path / "mosquitto.conf").open("a") as settings:
            settings.write("message_size_limit 3000\n")
        broker.start()
        publisher.publish([large, event()])
        poll_until(publisher, lambda: outbox.depth == 0)
        assert outbox.dropped == 0


EVENT, MARKER = b"/match", b"/delivered"


@pytest.mark.parametrize(
    "snags", [[EVENT, EVENT, MARKER, EVENT, EVENT], [EVENT] * 4], ids=["on other messages too", "abridged too"]
)
def test_connections_that_break_for_other_reasons_leave_an_event_whole(tmp_path, broker, subscriber, snags):
    with Relay(broker.port) as path, delivery(f"127.0.0.1:{path.port}", tmp_path) as (publisher, outbox, _):
        publisher.publish([event()])
        poll_until(publisher, lambda: marked(subscriber) == 1)
        path.snags += snags
        publisher.publish([replace(event(), details={"price": "2.49"})])
        poll_until(publisher, lambda: 2 in numbers(subscriber))
    assert (subscriber.events()[1]["details"], path.snags, outbox.dropped) == ({"price": "2.49"}, [], 0)


def test_an_oversized_retained_message_holds_up_no_event(tmp_path, caplog):
    with (
        Mosquitto(tmp_path, "message_size_limit 3000") as broker,
        Subscriber(broker.port) as subscriber,
        delivery(broker.url, tmp_path) as (publisher, _, link),
    ):
        link.subscribe("config", print)  # as for Home Assistant's discovery
        link.retain("config", bytes(4000))
        link.retain("state", b"1")
        publisher.publish([event()] * 2)
        poll_until(publisher, lambda: numbers(subscriber) == [1, 2] and "refuses config" in caplog.text)
    assert subscriber.payloads("state")
    assert not any("abridged" in event for event in subscriber.json("falcn/+/+/match"))


def test_an_event_that_is_too_large_even_so_is_counted_and_blocks_nothing(tmp_path):
    with Mosquitto(tmp_path, "max_packet_size 3000") as broker, Subscriber(broker.port) as subscriber:
        with delivery(broker.url, tmp_path) as (publisher, outbox, _):
            publisher.publish([replace(event(), label="x" * 9000), event()])
            poll_until(publisher, lambda: numbers(subscriber) == [2] and outbox.depth == 0)
        assert outbox.dropped == 1


def test_a_slow_broker_is_spoken_to_in_mqtt_5_so_its_refusals_are_seen(tmp_path):
    (tmp_path / "acl").write_text("topic read #\n")
    with Mosquitto(tmp_path, f"acl_file {tmp_path}/acl") as broker, Relay(broker.port, delay=2) as path:
        outbox, link = Outbox(tmp_path, 10), Link(BrokerSettings(f"127.0.0.1:{path.port}"))
        with closing(OutboxPublisher(outbox, link, Topics("shop"), 30, 100)) as publisher:
            link.start()
            publisher.publish([event()])
            assert (wait_until(lambda: publisher.refusal or not outbox.depth), outbox.depth) == ("not authorized", 1)
