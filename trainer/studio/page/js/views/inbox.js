// Pictures from devices, a group at a time.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, moment } from "../format.js";
import { labelInput } from "../parts/dialogs.js";
import { movePhotos, removePhotos } from "../parts/edits.js";
import { icon } from "../parts/icons.js";
import { jobPanel, startJob } from "../parts/job.js";
import { button, empty, form, heading, iconButton, link, notice, pill } from "../parts/pieces.js";
import { thumb } from "../parts/thumb.js";
import { openViewer } from "../parts/viewer.js";
import { isBusy, isStale, shelf, store, watch } from "../store.js";
import { outcomes } from "./devices.js";

const KINDS = { unknown: "warn", doubtful: "accent", named: "", fresh: "" };

export function inboxView() {
  let cards = new Map(),
    tried;
  const actions = h("div.row"),
    advice = h("div"),
    blank = h("div"),
    list = h("div.stack.groups");
  const fetching = jobPanel("fleet", { done: outcomes, concern: ({ title }) => title === "Fetching pictures" });

  async function load() {
    const { groups, unsorted } = await get("inbox");
    if (unsorted.length && tried !== unsorted.join() && !isBusy(store.state.jobs.inbox)) {
      tried = unsorted.join(); // once, so that a cancelled or failed sorting does not start again by itself
      return startJob("inbox/sort");
    }
    if (isBusy(store.state.jobs.inbox)) return;
    if (unsorted.length) groups.push({ id: "rest", names: unsorted, kinds: {}, devices: [], loose: true });
    else tried = null;
    cards = new Map(
      groups.map((group) => [JSON.stringify(group), cards.get(JSON.stringify(group)) ?? groupCard(group)]),
    );
    const working = list.contains(document.activeElement) && document.activeElement.matches("input");
    fill(list, [...cards.values()]);
    if (working && !document.activeElement.matches("input")) list.querySelector("input")?.focus();
  }

  function frame({ online, busy, waiting, stale }) {
    const fetch = (fresh) => () => startJob("fleet/collect", { devices: online, fresh }),
      disabled = busy || !online.length;
    fill(
      actions,
      button("Take a picture now", fetch(true), {
        symbol: "camera",
        kind: "shrinks",
        disabled,
        title: "A fresh frame from each camera",
      }),
      button("Fetch from devices", fetch(false), { symbol: "down", kind: "primary", disabled }),
    );
    fill(
      advice,
      stale &&
        notice("accent", "Devices learn your changes once you train and push again.", link("Go to Train", "train")),
    );
    fill(
      blank,
      !waiting &&
        empty(
          "inbox",
          "The inbox is empty",
          "A device that runs with --keep-pictures keeps what it does not know or is unsure of. Fetch those, and name a whole group at once.",
          !online.length && link("Connect a device", "devices"),
        ),
    );
  }

  watch(
    ({ state: { fleet, jobs } }) => ({
      online: fleet.devices.filter(({ online }) => online).map(({ name }) => name),
      busy: isBusy(jobs.fleet),
      waiting: shelf("inbox").length > 0,
      stale: isStale(),
    }),
    frame,
  );
  watch(
    ({ view, gallery, state: { jobs } }) => view === "inbox" && [gallery.tag, jobs.inbox?.number, jobs.inbox?.state],
    (shown) => shown && load(),
  );
  return [
    heading("Inbox", "What devices did not know, grouped by likeness", actions),
    h("div.scroll", h("div.stack", fetching, jobPanel("inbox"), advice, list, blank)),
  ];
}

/** A click leaves a picture out of the group's fate. Pictures that were not grouped start left out. */
function groupCard({ names, kinds, devices, time, guess, loose }) {
  const chosen = new Set(loose ? [] : names),
    title = h("h2"),
    act = (action) => () => action([...chosen]);
  const input = labelInput({ value: guess, placeholder: "What is it?", "aria-label": "Label for the group" });
  const controls = h(
    "fieldset.row.wrap",
    form(
      "row",
      act((names) => movePhotos(names, input.value.trim())),
      input,
      button("Label", null, { kind: "primary", type: "submit" }),
    ),
    h("span.grow"),
    button(
      "Stranger",
      act((names) => movePhotos(names, null)),
      { symbol: "stranger", title: "It must stay unknown" },
    ),
    iconButton("trash", "Move to the trash", act(removePhotos)),
  );

  function recount() {
    title.textContent =
      (chosen.size < names.length ? `${chosen.size} of ` : "") +
      count(names.length, loose ? "ungrouped picture" : "picture");
    controls.disabled = !chosen.size;
  }

  function toggle(name, element) {
    if (!chosen.delete(name)) chosen.add(name);
    element.ariaPressed = chosen.has(name);
    recount();
  }

  recount();
  const tiles = names.map((name) =>
    thumb(
      name,
      { "aria-label": name, "aria-pressed": !loose, onclick: (event) => toggle(name, event.currentTarget) },
      icon("check", "tick"),
    ),
  );
  return h(
    "article.card.stack.group",
    h(
      "div.row",
      h(
        "div.grow",
        h(
          "div.row.wrap",
          title,
          Object.keys(KINDS)
            .filter((kind) => kinds[kind])
            .map((kind) => pill(`${kinds[kind]} ${kind}`, KINDS[kind])),
        ),
        h("p.soft.small.clip", [devices.join(", "), time && moment(time)].filter(Boolean).join(" · ")),
      ),
      iconButton("expand", "View them large", () => openViewer(names)),
    ),
    h("div.thumbs", tiles),
    controls,
  );
}
