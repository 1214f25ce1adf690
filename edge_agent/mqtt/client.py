"""From a broker's settings to a paho client with an open socket."""

import secrets
import ssl

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.properties import Properties

from edge_agent.mqtt.settings import PORTS, BrokerError, BrokerSettings


def new_client(settings: BrokerSettings, client_id: str, protocol: MQTTProtocolVersion) -> Client:
    """A paho client with the settings' transport, password and certificates. It is not connected yet."""
    address = settings.address
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id or f"falcn-{secrets.token_hex(8)}",
        protocol=protocol,
        transport="websockets" if address.scheme.startswith("ws") else "tcp",
        reconnect_on_failure=False,
    )
    client.ws_set_options(path=address.target or "/mqtt")
    client.username_pw_set(*settings.credentials())
    if settings.encrypted:
        client.tls_set_context(_tls_context(settings))
    return client


def connect_client(client: Client, settings: BrokerSettings, terms: Properties | None) -> None:
    """Open the socket and ask to be let in. The answer comes later."""
    address = settings.address
    try:
        client.connect(address.host, address.port or PORTS[address.scheme], settings.keepalive, properties=terms)
    except ssl.SSLCertVerificationError as error:
        raise BrokerError(f"its certificate is not trusted ({error.verify_message}): see --ca-file") from error
    except ConnectionRefusedError as error:
        raise BrokerError("nothing listens there: start it, and give mosquitto a `listener` line") from error
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BrokerError(f"cannot connect ({cause}): check the address and the network") from error


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    files = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            files = " with ".join(filter(None, (settings.cert_file, settings.key_file)))
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompts
    except ssl.SSLError as error:
        raise BrokerError(f"{files}: not a PEM certificate, or not with its own unencrypted key") from error
    except OSError as error:
        raise BrokerError(f"{files}: {error.strerror}") from error
    return context
