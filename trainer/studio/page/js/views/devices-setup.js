// A newcomer's two steps: a broker, and the command that starts a device.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { capital } from "../format.js";
import { button, card, command, field, form, notice } from "../parts/pieces.js";
import { refreshState, store, watch } from "../store.js";

const MOSQUITTO = `sudo apt install mosquitto
printf 'listener 1883\\nallow_anonymous true\\n' |
  sudo tee /etc/mosquitto/conf.d/open.conf
sudo systemctl restart mosquitto`;
const LOOPBACK = /\/\/(localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)/;

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function brokerCard() {
  const address = h("input", { placeholder: "mqtt://raspberrypi.local", required: true, spellcheck: "false" });
  const username = h("input", { autocomplete: "username" }),
    password = h("input", { type: "password", autocomplete: "current-password" });
  const connect = button("Connect", null, { kind: "primary", type: "submit" }),
    trial = button("Start a trial broker", () => join({ trial: true }));
  const failure = h("div");

  async function join(login) {
    connect.disabled = trial.disabled = true;
    const error = await post("broker", login).then(
      () => null,
      (error) => error.message,
    );
    connect.disabled = trial.disabled = false;
    if (!error) password.value = "";
    await refreshState();
    fill(failure, error && notice("bad", capital(error)));
  }

  watch(
    ({ state }) => !state.fleet.joined && [state.fleet.broker, state.fleet.username],
    (last) => last && ([address.value, username.value] = last),
  );
  watch(
    ({ state }) => !state.fleet.joined && state.fleet.error,
    (error) => fill(failure, error && notice("bad", capital(error))),
  );
  return h(
    "div.stack",
    form(
      "card.stack",
      () => join({ url: address.value, username: username.value, password: password.value }),
      h("h2", "Connect a broker"),
      h(
        "p.soft",
        "Devices and the studio meet at an MQTT broker. If you run Home Assistant, you may have one already.",
      ),
      field("Address", address),
      h("div.row.wrap", field("User, if it needs one", username), field("Password", password)),
      failure,
      h("div.row", connect),
    ),
    card(
      "No broker yet?",
      h(
        "div.row.wrap",
        h(
          "p.soft.grow.text",
          "Use this computer as the device. The trial broker lasts as long as the studio, and no other computer can reach it.",
        ),
        trial,
      ),
      h(
        "details",
        h("summary", "Or install one on the Pi"),
        h(
          "div.stack",
          command(MOSQUITTO),
          h(
            "p.soft.small",
            "Anyone on your network can then read its events, models and pictures. docs/deploying.md adds passwords and TLS.",
          ),
        ),
      ),
    ),
  );
}

export function newDeviceCard() {
  const inputs = { device: "my-device", camera: "0", broker: "" };
  for (const [name, value] of Object.entries(inputs))
    inputs[name] = h("input", { value, spellcheck: "false", oninput: show });
  const line = h("div.stack.tight"),
    keyNote = h("p.soft.small"),
    waiting = h("p.row.soft", h("span.spinner"), "Waiting for a device to appear…");
  const step = (...content) => h("li", h("span.step-mark"), h("div.stack", content));
  const install = step(
    h("p", "On the device, in a copy of falcn, install the agent."),
    command("python3 -m venv .venv && . .venv/bin/activate && pip install ."),
  );
  const details = h(
    "details.card",
    h("summary", "Start a device"),
    h(
      "div.stack",
      h(
        "ol.steps.stack",
        install,
        step(
          h(
            "p",
            "Run this in a terminal. A camera is 0 for USB or a built-in one, csi:0 for a ribbon cable, or an rtsp:// address.",
          ),
          h(
            "div.row.wrap",
            field("Name", inputs.device),
            field("Camera", inputs.camera),
            field("Broker", inputs.broker),
          ),
          line,
        ),
      ),
      keyNote,
      waiting,
    ),
  );

  function show() {
    const { key, username, trial, host, agent } = store.state.fleet;
    const [device, camera, broker] = Object.entries(inputs).map(
      ([name, input]) => `--${name} ${quoted(input.value.trim())}`,
    );
    const login = username && !trial ? ` --username ${quoted(username)}` : "";
    const run = `${trial ? quoted(agent) : "falcn-agent"} run --trust studio.pub \\\n  --keep-pictures 200 ${device} ${camera} \\\n  ${broker}${login}`;
    install.hidden = trial;
    fill(
      line,
      command(`echo '${key.public.trim()}' > studio.pub\n${run}`),
      login && h("p.soft.small", "Set FALCN_BROKER_PASSWORD there first."),
      !trial &&
        LOOPBACK.test(inputs.broker.value) &&
        h("p.soft.small", `On another computer, the broker must be this one's name (${host}) or IP address.`),
    );
    keyNote.textContent = `The device then obeys only the key in ${key.path}: keep that file secret, and back it up. It keeps up to 200 pictures that it is unsure of, for your inbox.`;
  }

  watch(
    ({ state: { fleet } }) => fleet.joined && fleet.broker,
    (broker) => broker && ((inputs.broker.value = broker), show()),
  );
  watch(
    ({ state }) => state.fleet.devices.length > 0,
    (some) => ([details.open, waiting.hidden] = [!some, some]),
  );
  return details;
}
