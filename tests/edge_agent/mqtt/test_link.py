import gc
import subprocess
import weakref
from contextlib import closing

import pytest

from edge_agent.mqtt.link import Link
from edge_agent.mqtt.settings import PASSWORD_VARIABLE, BrokerError, BrokerSettings
from tests.support.servers import Mosquitto
from tests.support.subscriber import Subscriber
from tests.support.waiting import free_port, is_listening, program, wait_until


def echoes(settings):
    """Whether a message comes back through the broker."""
    link, received = Link(settings), []
    link.subscribe("echo", received.append)
    with link.connected():
        link.publish("echo", b"hello")
        return wait_until(lambda: received)[0].payload == b"hello"


def test_a_restarted_broker_gets_back_subscriptions_availability_and_state(broker):
    link, received = Link(BrokerSettings(broker.url), "device", "availability"), []
    link.subscribe("command/#", received.append)
    with link.connected():
        link.retain("state", b"old")
        broker.kill()
        link.retain("state", b"new")
        broker.start()
        with Subscriber(broker.port) as subscriber:
            wait_until(lambda: subscriber.payloads("availability") == [b"online"])
            assert wait_until(lambda: subscriber.payloads("state")) == [b"new"]
            subscriber.publish("command/go", b"1")
            assert wait_until(lambda: received)[0].topic == "command/go"
    with Subscriber(broker.port) as subscriber:
        assert wait_until(lambda: subscriber.payloads("availability")) == [b"offline"]


def test_reconnecting_leaves_no_old_connection_behind(broker):
    link, connections = Link(BrokerSettings(broker.url)), []
    link.on_connect(lambda connection: connections.append(weakref.ref(connection)))
    gc.disable()
    try:
        with link.connected():
            broker.kill()
            broker.start()
            wait_until(lambda: len(connections) == 2)
            assert connections[0]() is None
    finally:
        gc.enable()


def test_a_handler_that_fails_does_not_end_the_link(broker, subscriber):
    link, received = Link(BrokerSettings(broker.url)), []
    link.subscribe("number", lambda message: received.append(int(message.payload)))
    with link.connected():
        link.publish("number", b"junk")
        link.publish("number", b"7")
        assert wait_until(lambda: received) == [7]


def test_of_offered_messages_only_the_newest_waits(broker, subscriber):
    with closing(Link(BrokerSettings(broker.url))) as link:
        for number in range(1000):
            link.offer("snapshot", b"%d" % number)
        link.start()
        assert wait_until(lambda: subscriber.payloads("snapshot")) == [b"999"]


def test_a_topic_that_the_access_rules_refuse_does_not_hold_up_the_others(tmp_path, caplog):
    (tmp_path / "acl").write_text("topic readwrite falcn/#\n")
    with Mosquitto(tmp_path, f"acl_file {tmp_path / 'acl'}") as broker, Subscriber(broker.port) as subscriber:
        link = Link(BrokerSettings(broker.url))
        link.retain("homeassistant/config", b"1")
        link.retain("falcn/state", b"1")
        with link.connected():
            wait_until(lambda: subscriber.payloads("falcn/state"))
    assert "refuses homeassistant/config (not authorized)" in caplog.text


def test_websockets(tmp_path):
    port = free_port()
    with Mosquitto(tmp_path, f"listener {port} 127.0.0.1", "protocol websockets", "socket_domain ipv4"):
        wait_until(lambda: is_listening(port))
        assert echoes(BrokerSettings(f"ws://127.0.0.1:{port}/mqtt"))


def test_a_password_comes_from_a_file_the_environment_or_the_url(tmp_path, monkeypatch):
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "shop", "p@ss word"], check=True)
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfp@ss word\r\n")
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'users'}", anonymous=False) as broker:
        assert echoes(BrokerSettings(broker.url, "shop", str(tmp_path / "password")))
        assert echoes(BrokerSettings(broker.url.replace("//", "//shop:p%40ss%20word@")))
        with pytest.raises(BrokerError, match="check the user and the password") as refusal:
            echoes(BrokerSettings(broker.url.replace("//", "//shop:hunter2@")))
        assert "hunter2" not in str(refusal.value)
        monkeypatch.setenv(PASSWORD_VARIABLE, "p@ss word")
        assert echoes(BrokerSettings(broker.url, "shop"))


def certificate(folder, name, *options):
    files = str(folder / f"{name}.pem"), str(folder / f"{name}.key")
    request = [program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run([*request, "-subj", f"/CN={name}", "-out", files[0], "-keyout", files[1], *options], check=True)
    return files


def test_tls_verifies_the_broker_and_shows_the_client_certificate(tmp_path):
    ca, ca_key = certificate(tmp_path, "ca", "-addext", "keyUsage=keyCertSign")
    signed = ["-CA", ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
    server, server_key = certificate(tmp_path, "server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    client, client_key = certificate(tmp_path, "client", *signed)
    tls = [f"cafile {ca}", f"certfile {server}", f"keyfile {server_key}", "require_certificate true"]
    with Mosquitto(tmp_path, *tls) as broker:
        url, identity = f"mqtts://127.0.0.1:{broker.port}", {"cert_file": client, "key_file": client_key}
        assert echoes(BrokerSettings(url, ca_file=ca, **identity))
        with pytest.raises(BrokerError, match="not trusted"):
            echoes(BrokerSettings(url, **identity))
        with pytest.raises(BrokerError, match=r"not trusted.*mismatch"):
            echoes(BrokerSettings(f"mqtts://localhost:{broker.port}", ca_file=ca, **identity))
        with pytest.raises(BrokerError):
            echoes(BrokerSettings(url, ca_file=ca))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (BrokerSettings(), "add --broker"),
        (BrokerSettings("http://127.0.0.1"), "must start with"),
        (BrokerSettings("mqtt://127.0.0.1", ca_file="ca.pem"), "not encrypted"),
        (BrokerSettings("mqtts://127.0.0.1", ca_file="missing.pem"), "missing.pem: No such file"),
        (BrokerSettings("mqtts://127.0.0.1", ca_file=__file__), "not a PEM certificate"),
        (BrokerSettings("mqtt://127.0.0.1", password_file=__file__), "needs a user"),
    ],
)
def test_settings_that_can_never_work_are_refused_before_connecting(settings, cause):
    with pytest.raises(BrokerError, match=cause):
        Link(settings)
