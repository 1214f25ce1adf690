import signal
from contextlib import closing, contextmanager

from edge_agent.delivery import publisher as module
from edge_agent.delivery.outbox import Outbox
from edge_agent.delivery.publisher import OutboxPublisher
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.settings import BrokerSettings
from tests.support.events import event
from tests.support.servers import Mosquitto, Relay
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until


@contextmanager
def delivery(url, folder, resend_seconds=30):
    outbox, link = Outbox(folder, 1000), Link(BrokerSettings(url, keepalive=1))
    with closing(OutboxPublisher(outbox, link, resend_seconds)) as publisher:
        link.start()
        yield publisher, outbox, link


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
        wait_until(lambda: len(numbers(subscriber)) == 100 and outbox.depth == 0)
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


def test_a_silent_partition_is_noticed_and_nothing_is_lost(tmp_path, broker, subscriber):
    with Relay(broker.port) as path, delivery(f"127.0.0.1:{path.port}", tmp_path) as (publisher, outbox, _):
        publisher.publish([event()])
        wait_until(lambda: outbox.depth == 0)
        path.silent = True
        publisher.publish([event()] * 40)
        wait_until(lambda: b'"seq":2' in path.swallowed)
        path.silent = False
        wait_until(lambda: len(numbers(subscriber)) == 41)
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
