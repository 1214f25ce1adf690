import pytest

from edge_agent.service.device import default_device_id, default_state_folder, temperature

IMAGE = {"etc/machine-id": "0123\n", "sys/class/net/lo/address": "00:00:00:00:00:00"}


def machine(root, files):
    for name, text in (IMAGE | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def board(serial):
    return {"proc/device-tree/serial-number": f"{serial}\0"}


def card(address, name="eth0", assigned="0"):
    facts = {"address": address, "addr_assign_type": assigned, "device/vendor": ""}
    return {f"sys/class/net/{name}/{fact}": text for fact, text in facts.items()}


@pytest.mark.parametrize("hardware", [board, card])
def test_two_devices_flashed_from_one_image_differ(tmp_path, hardware):
    first, second = (default_device_id(machine(tmp_path / name, hardware(name))) for name in ("a1", "b2"))
    assert first != second


def test_the_id_outlasts_a_new_image_and_a_random_address(tmp_path):
    later = card("b2") | card("a1", "wlan0", assigned="3") | {"etc/machine-id": "9999"}
    assert default_device_id(machine(tmp_path / "a", card("b2"))) == default_device_id(machine(tmp_path / "b", later))


def test_a_device_name_cannot_lead_out_of_the_state_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert {default_state_folder(name).resolve().parent for name in ("..", "../a", "/a")} == {tmp_path / "falcn"}


def test_the_temperature_is_the_hottest_real_one(tmp_path):
    zones = {0: ("cpu-thermal", "48312\n"), 1: ("gpu", "51000"), 2: ("PMIC-Die", "100000"), 3: ("cv0", "")}
    files = {
        f"sys/class/thermal/thermal_zone{number}/{fact}": text
        for number, zone in zones.items()
        for fact, text in zip(("type", "temp"), zone, strict=True)
    }
    assert temperature(machine(tmp_path, files)) == 51.0
    assert temperature(tmp_path / "nowhere") is None
