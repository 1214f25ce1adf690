import argparse
import re
from importlib.resources import files

import msgspec
import pytest

from edge_agent.camera_settings import CameraSettings
from edge_agent.commands._options import add_config_arguments, config_from_arguments
from edge_agent.service.config import Config, ConfigError
from edge_agent.service.config_file import read_config

TEMPLATE = files("edge_agent.service").joinpath("template.toml").read_text("utf-8")


@pytest.fixture
def configure(tmp_path):
    def configure(text, *flags):
        path = tmp_path / "agent.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        parser = argparse.ArgumentParser()
        add_config_arguments(parser)
        return config_from_arguments(parser.parse_args(["--config", str(path), *flags]))

    return configure


def test_flags_go_over_the_file(configure):
    text = 'device = "a"\n[broker]\nurl = "old"\nusername = "u"\n[[camera]]\nname = "door"\nsource = 0\nrotate = 90'
    config = configure(text, "--device", "b", "--broker", "new", "--camera", "1", "--threshold", "0.7")
    assert (config.device, config.broker.url, config.broker.username) == ("b", "new", "u")
    assert config.cameras == [CameraSettings("1", "door", rotate=90, threshold=0.7)]


def test_cameras_from_flags_are_named(configure):
    assert [camera.name for camera in configure("", "--camera", "0").cameras] == ["camera"]
    assert [camera.name for camera in configure("", "--camera", "0", "--camera", "1").cameras] == ["camera1", "camera2"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [("clip.mp4", "{}/clip.mp4"), ("watch:in", "watch:{}/in"), ("/dev/video1",) * 2, ("rtsp://a/b",) * 2, ("0", "0")],
)
def test_paths_count_from_the_files_folder(configure, tmp_path, source, expected):
    config = configure(f'model = "m.falcn"\n[camera]\nsource = "{source}"')
    assert (config.model, config.cameras[0].source) == (str(tmp_path / "m.falcn"), expected.format(tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_or_powershell_reads_the_same(configure, encoding):
    assert configure(TEMPLATE.replace("\n", "\r\n").encode(encoding)) == configure(TEMPLATE)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("modle = 'a'", "unknown key `modle` (did you mean `model`?)"),
        ("[broker]\nusernme = 'a'", "broker: unknown key `usernme` (did you mean `username`?)"),
        ("[broker]\npassword = 'hunter2'", "unknown key `password` (did you mean `password_file`?)"),
        ("broker = 'mqtt://a'", "broker: expected a table, got `str`"),
        ("[[camera]]\nsource = 0\n[[camera]]\nsource = 1\ntreshold = 1", "camera 2: unknown key `treshold` (did you"),
        ("[[camera]]\nsource = 0\nthreshold = 80", "camera 1, threshold: expected `float` < 1"),
        ("[[camera]]\nsource = 0\nrotate = 45", "camera 1, rotate: must be one of 0, 90, 180, 270"),
        ("[[camera]]\nsource = 0\nfps = nan", "camera 1, fps: expected"),
        ("[[camera]]\nname = 'a'", "camera 1: missing key `source`"),
        ("[[camera]]\nsource = 0\nleave_threshold = 0.9", "leave_threshold must not be above threshold"),
        ("[[camera]]\nsource = 0\nzones = {till = [0, 0, 640, 480]}", "zone `till` must be"),
        ("[[camera]]\nsource = 0\n[[camera]]\nsource = 1", "two cameras are named `camera`"),
        ("version = 2", "version: must be one of 1"),
        ("model = shop.falcn", "line 1"),
        ("model = 'café'".encode("cp1252"), "not UTF-8"),
        ('model = "C:\\Users\\shop.falcn"', "in 'single quotes'"),
        ('model = "models\\shop.falcn"', "in 'single quotes'"),
        ("", "no camera is named"),
    ],
)
def test_a_mistake_is_named(configure, text, complaint):
    with pytest.raises(ConfigError, match=re.escape(complaint)):
        configure(text)


def test_the_template_shows_every_setting(tmp_path):
    path = tmp_path / "agent.toml"
    path.write_text(re.sub(r"^#(?=\w)", "", TEMPLATE, flags=re.MULTILINE))
    written, everything = msgspec.toml.decode(path.read_text()), msgspec.to_builtins(read_config(path))
    assert written.keys() == set(Config.__struct_encode_fields__)
    assert written["camera"][0].keys() == everything["camera"][0].keys()
    assert all(written[name].keys() == table.keys() for name, table in everything.items() if isinstance(table, dict))


def test_a_labels_threshold_applies_however_its_accents_are_stored(tmp_path):
    (path := tmp_path / "agent.toml").write_text('[[camera]]\nsource = 0\nthresholds = { "cafe\u0301" = 0.8 }', "utf-8")
    assert read_config(path).cameras[0].threshold_of("caf\u00e9") == 0.8
