"""The files in deploy/, as far as they can be run without changing this machine."""

import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from edge_agent.mqtt.connection import Connection
from edge_agent.mqtt.settings import BrokerError, BrokerSettings
from edge_agent.service.config_file import read_config
from tests.support.fleet import device, model_id
from tests.support.servers import Server
from tests.support.waiting import free_port, program, wait_until
from trainer.fleet import Fleet, push

DEPLOY = Path(__file__).parents[2] / "deploy"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_scripts_pass_shellcheck():
    assert run(program("shellcheck"), *DEPLOY.rglob("*.sh")).stdout == ""


def test_systemd_accepts_the_unit_and_finds_it_well_confined(tmp_path):
    unit = tmp_path / "falcn-agent.service"
    unit.write_text((DEPLOY / "systemd" / unit.name).read_text().replace("/opt/falcn/current", sys.prefix))
    (tmp_path / f"{unit.name}.d").mkdir()
    shutil.copy(DEPLOY / "systemd/jetson.conf", f"{unit}.d")
    verdict = run(program("systemd-analyze"), "verify", unit)
    assert (verdict.returncode, "falcn" in verdict.stderr) == (0, False), verdict.stderr
    assert run("systemd-analyze", "security", "--offline=true", "--threshold=30", unit).returncode == 0


def test_the_installers_flags_become_settings_that_later_flags_go_over(tmp_path, key):
    folder, home = tmp_path / "etc", tmp_path / "home"
    folder.mkdir(), home.mkdir()
    (home / "secret").write_text("hunter2")

    def configure(*flags):
        return run(sys.executable, DEPLOY / "configure.py", folder, *flags, cwd=home)

    assert "needs --trust" in configure("--broker", "hub").stderr
    login = "--username", 'till "1"', "--password-file", "secret"
    assert configure("--broker", "hub", "--trust", key.pub, *login, "--rotate", "90").returncode == 0
    shutil.rmtree(home), home.mkdir()
    assert configure("--camera", "csi:0").returncode == 0
    config = read_config(folder / "agent.toml")
    assert config.broker.credentials() == ('till "1"', "hunter2")
    assert [(camera.source, camera.rotate) for camera in config.cameras] == [("csi:0", 90)]
    assert config.trust == [str(folder / f"{key.fingerprint}.pub")]
    assert not any(path.stat().st_mode & stat.S_IRWXO for path in folder.iterdir())


@pytest.fixture
def login(tmp_path):
    """Starts the example broker, and gives the settings with which a user reaches it."""
    program("openssl")
    assert run(DEPLOY / "mosquitto/make-certificates.sh", "hub.local", "127.0.0.1", cwd=tmp_path).returncode == 0
    shutil.copy(DEPLOY / "mosquitto/falcn.acl", tmp_path)
    (tmp_path / "passwords").write_text("".join(f"{user}:secret\n" for user in ("till", "door", "workstation")))
    (tmp_path / "secret").write_text("secret")
    run(program("mosquitto_passwd"), "-U", tmp_path / "passwords")
    port, example = free_port(), (DEPLOY / "mosquitto/falcn.conf").read_text()
    local = example.replace("/etc/mosquitto/certs", "/etc/mosquitto").replace("/etc/mosquitto", str(tmp_path))
    (tmp_path / "conf").write_text(f"user {tmp_path.owner()}\n" + local.replace("8883", f"{port} 127.0.0.1"))
    with Server([program("mosquitto"), "-c", tmp_path / "conf"], port, tmp_path / "log"):
        files = str(tmp_path / "secret"), str(tmp_path / "ca.pem")
        yield lambda user: BrokerSettings(f"mqtts://127.0.0.1:{port}", user, *files)


def refusal(settings, topic):
    connection, answers = Connection.open(settings), []
    connection.publish(topic, b"", answers.append)
    for callback in wait_until(lambda: connection.poll(0.05)[0]):
        callback()
    connection.close(goodbye=False)
    return answers[0]


def test_the_example_broker_carries_a_push_and_keeps_devices_apart(tmp_path, login, model, key, caplog):
    with device(tmp_path, login("till"), "till", trust=[key.pub]), Fleet.connect(login("workstation")) as fleet:
        assert push(fleet, model, ["till"], key, first=1, soak_seconds=0)[0].model == model_id(model)
        with Fleet.connect(login("door")) as neighbor:
            assert neighbor.devices == []
    assert "refuses" not in caplog.text
    assert refusal(login("door"), "falcn/door/camera/match") is None
    for topic in ("falcn/till/camera/match", "falcn/till/command/request", "falcn/door/command/request"):
        assert refusal(login("door"), topic) == "not authorized"
    with pytest.raises(BrokerError, match="refuses us"):
        Connection.open(login("nobody"))
