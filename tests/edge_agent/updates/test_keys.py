import pytest

from edge_agent.errors import FalcnError
from edge_agent.protocol.commands import RefusedError, Reply, Rollback
from edge_agent.protocol.signing import read_public_key
from edge_agent.updates.identity import DeviceIdentity
from edge_agent.updates.keyring import Keyring
from edge_agent.updates.verifier import TICKET_SECONDS
from tests.support.fleet import local_session
from trainer.fleet import generate_key, read_key

A, B, C, D = (bytes([number]) * 32 for number in range(4))


def test_rotations_last_and_end_with_the_configured_key(tmp_path):
    keyring = Keyring([A, D], tmp_path)
    keyring.rotate(A, B)
    keyring.rotate(B, C)
    with pytest.raises(RefusedError, match="in use here before"):
        keyring.rotate(C, A)
    assert Keyring([A, D], tmp_path).trusted == {C, D}
    assert Keyring([D], tmp_path).trusted == {D}


def test_a_damaged_record_does_not_bring_a_retired_key_back(tmp_path):
    Keyring([A], tmp_path).rotate(A, B)
    (tmp_path / "keys.json").write_text("{")
    assert not Keyring([A], tmp_path).trusted


def test_a_command_that_was_held_back_expires_but_a_long_job_keeps_its_ticket(tmp_path, key):
    now = [0.0]

    def long_job(*_):
        now[0] += 5 * TICKET_SECONDS * (now[0] > 0)
        return Reply()

    handshake, verifier = local_session(tmp_path, key, long_job, clock=lambda: now[0])
    first, second, third = (handshake.request(Rollback(None)) for _ in range(3))
    now[0] += 1
    assert [verifier.respond(payload).refusal for payload in (first, second)] == [None, None]
    now[0] += TICKET_SECONDS + 1
    assert verifier.respond(third).stale


def test_a_device_keeps_its_own_key_to_itself_and_replaces_only_a_damaged_one(tmp_path):
    first = DeviceIdentity(tmp_path).load().public
    [file] = tmp_path.iterdir()
    assert (DeviceIdentity(tmp_path).load().public, file.stat().st_mode & 0o777) == (first, 0o600)
    file.write_bytes(b"")
    assert first != DeviceIdentity(tmp_path).load().public == DeviceIdentity(tmp_path).load().public


def test_key_files(tmp_path):
    private, public = tmp_path / "my.key", tmp_path / "my.key.pub"
    key = generate_key(private)
    assert private.stat().st_mode & 0o777 == 0o600
    for path in (private, public):  # as a Windows editor saves them
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_key(private).public == read_public_key(public) == key.public
    (tmp_path / "notes").write_text("ssh-ed25519 AAAA")
    for read, path, message in [
        (generate_key, private, "exists already"),
        (read_key, public, "is the public key"),
        (read_public_key, private, "is a private key"),
        (read_key, tmp_path / "notes", "not a private key"),
        (read_public_key, tmp_path / "notes", "not a public key"),
    ]:
        with pytest.raises(FalcnError, match=message):
            read(path)
