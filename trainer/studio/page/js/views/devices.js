// The fleet: each device's health, pushing and rolling back, and what they see.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, count, duration, moment } from "../format.js";
import { jobPanel, startJob } from "../parts/job.js";
import { button, figures, heading, link, notice, pill } from "../parts/pieces.js";
import { isBusy, refreshState, store, watch } from "../store.js";
import { eventsCard } from "./devices-events.js";
import { brokerCard, newDeviceCard } from "./devices-setup.js";

const TONES = { done: "good", pending: "warn", skipped: "warn", failed: "bad" };

/** What came of a command. Devices with the same outcome share a line. */
export const outcomes = (results) =>
  h(
    "div.stack.tight",
    [...Map.groupBy(results, ({ state, note }) => state + note).values()].map((alike) =>
      notice(
        TONES[alike[0].state],
        `${alike.length > 5 ? count(alike.length, "device") : alike.map(({ device }) => device).join(", ")}: ${alike[0].note}`,
      ),
    ),
  );

export function devicesView() {
  const about = h("span"),
    actions = h("div.row.wrap"),
    trouble = h("div"),
    list = h("div.stack"),
    broker = h("div.lone", brokerCard());
  const job = jobPanel("fleet", { done: outcomes, concern: ({ title }) => title !== "Fetching pictures" });
  const fleet = h("div.columns.reversed", h("div.stack", trouble, job, list, newDeviceCard()), eventsCard());

  function render({ joined, address, trial, error, devices, model, busy }) {
    [broker.hidden, fleet.hidden] = [joined, !joined];
    about.textContent = joined
      ? `Through ${trial ? "the trial broker at " : ""}${address}`
      : "Send the model to devices, and see what they see";
    const behind = devices
      .filter(({ online, status }) => online && model && status?.model !== model)
      .map(({ name }) => name);
    const push = (first) => startJob("fleet/push", { devices: behind, first });
    fill(
      actions,
      joined && button("Disconnect", () => post("broker").finally(refreshState), { kind: "quiet", disabled: busy }),
      behind.length > 1 &&
        button("Try on one first", () => push(1), {
          disabled: busy,
          title: "The others get it once one has run it for 30 seconds",
        }),
      behind.length > 1 &&
        button(`Push to ${behind.length}`, () => push(0), { symbol: "up", kind: "primary", disabled: busy }),
    );
    fill(
      trouble,
      error
        ? notice("bad", `The broker is out of reach: ${error}. Trying again…`)
        : !model &&
            devices.length > 0 &&
            notice("accent", "There is no model to push yet.", link("Go to Train", "train")),
    );
    fill(
      list,
      devices
        .toSorted((a, b) => b.online - a.online)
        .map((device) => deviceCard(device, model, busy || Boolean(error))),
    );
  }

  watch(
    ({
      state: {
        fleet: { joined, broker, trial, error, devices },
        model,
        jobs,
      },
    }) => ({ joined, address: broker, trial, error, devices, model: model?.id, busy: isBusy(jobs.fleet) }),
    render,
  );
  return [heading("Devices", about, actions), h("div.scroll", broker, fleet)];
}

function deviceCard({ name, online, status }, model, busy) {
  const command = (path) => () => startJob(`fleet/${path}`, { devices: [name] }),
    current = Boolean(model) && status?.model === model;
  const edition = current
    ? pill("Latest model", "accent")
    : status && pill(status.model ? "Another model" : "Waits for a model", "warn");
  return h(
    "article.card.stack",
    { "aria-label": name },
    h(
      "div.row.wrap",
      h("h2.clip", name),
      online ? pill("Online", "good") : pill("Offline"),
      edition,
      h("span.grow"),
      online &&
        h(
          "div.row",
          button("Roll back", command("rollback"), { symbol: "undo", disabled: busy || !status?.model }),
          button("Push", command("push"), {
            symbol: "up",
            kind: current ? "" : "primary",
            disabled: busy || !model || current,
          }),
        ),
    ),
    status && health(status, online),
  );
}

function health({ model, cameras, outbox, updates, temperature, accelerator, uptime, time }, online) {
  const { key } = store.state.fleet,
    all = Object.entries(cameras),
    working = all.filter(([, { health }]) => health === "ok");
  const troubles = [
    key &&
      !updates.keys.includes(key.fingerprint) &&
      "It does not trust this studio's key. Start it as shown below, or start the studio with its --key.",
    updates.setback &&
      `It ${updates.setback.passed_over ? "passed over" : "gave up"} model ${updates.setback.model}: ${updates.setback.reason}.`,
    updates.displaced && `Its own model file has displaced pushed model ${updates.displaced}. Rolling back returns to that.`,
    updates.error && `${updates.error}.`,
    outbox.error && `Its outbox: ${outbox.error}.`,
    outbox.dropped > 0 && `It has dropped ${count(outbox.dropped, "event")}.`,
    ...all.map(([name, { error }]) => online && error && `${capital(name)}: ${error}.`),
  ];
  const live = [
    ["Cameras on", `${working.length} of ${all.length}`],
    ["Frames", `${Math.round(working.reduce((sum, [, { fps }]) => sum + fps, 0))} a second`],
    ["Temperature", temperature == null ? null : `${Math.round(temperature)} °C`],
    ["Unsent events", outbox.depth || null],
    ["Up for", duration(uptime)],
  ];
  return [
    figures([
      ["Model", model && h("code", { title: model }, model.slice(0, 6))],
      ["Runs on", accelerator],
      ...(online ? live : [["Last seen", moment(time)]]),
    ]),
    troubles.filter(Boolean).map((words) => notice("warn", words)),
  ];
}
