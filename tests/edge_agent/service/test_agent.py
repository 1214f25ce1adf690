import threading
from contextlib import contextmanager

from edge_agent import Recognizer
from edge_agent.cameras.settings import CameraSettings
from edge_agent.mqtt.settings import BrokerSettings
from edge_agent.service.agent import Agent
from edge_agent.service.config import Config
from tests.support.cameras import WebCamera
from tests.support.waiting import wait_until


@contextmanager
def running(folder, broker, source, recognizer):
    config = Config(
        device="shop", state=str(folder), broker=BrokerSettings(broker.url), cameras=[CameraSettings(source)]
    )
    agent = Agent(config, recognizer)
    thread = threading.Thread(target=agent.run)
    thread.start()
    try:
        yield agent
    finally:
        agent.stop()
        thread.join()


def test_a_change_of_model_keeps_the_appearance_and_is_announced(tmp_path, broker, subscriber, model, sights):
    label, successor = sights.labels[0], Recognizer.load(model)
    successor.model_id = "successor"
    with (
        WebCamera(sights[label]) as camera,
        running(tmp_path, broker, f"{camera.url}/stream", Recognizer.load(model)) as agent,
    ):
        wait_until(subscriber.events)
        agent.use(successor)
        wait_until(lambda: subscriber.latest("falcn/shop/status")["model"] == "successor")
        camera.picture = sights.nothing
        wait_until(lambda: subscriber.story() == [("new", label), ("end", label)])
    assert subscriber.events()[-1]["model"] == "successor"
