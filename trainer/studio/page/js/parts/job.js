// Starting a job on the server, and showing how it goes.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { capital } from "../format.js";
import { isBusy, refreshState, watch } from "../store.js";
import { bar, button, notice } from "./pieces.js";

export const startJob = (path, value) => post(path, value).finally(refreshState);

/** An element that follows the jobs of a kind that `concern` the view. `done` renders a job's result. */
export function jobPanel(kind, { done = () => null, concern = () => true } = {}) {
  const panel = h("div"),
    words = h("p.grow"),
    meter = h("div");
  // The button outlives each report of progress, or a click on it could be lost.
  const cancel = button("Cancel", () => startJob(`jobs/${kind}/cancel`));
  const running = h("div.card.stack", h("div.row", h("span.spinner"), words, cancel), meter);

  watch(
    ({ state }) => state.jobs[kind],
    (job) => {
      if (!job || !concern(job)) return fill(panel);
      if (job.state === "done") return fill(panel, done(job.result, job));
      if (job.state === "failed") return fill(panel, notice("bad", `${job.title} failed: ${job.error}`));
      if (!isBusy(job)) return fill(panel, notice("accent", `${job.title} was cancelled.`));
      cancel.disabled = job.state === "cancelling";
      const step = cancel.disabled ? "Cancelling…" : capital(job.step || `${job.title}…`);
      fill(words, step, job.total > 2 && h("span.soft", ` ${Math.round((100 * job.done) / job.total)}%`));
      fill(meter, bar(job.total ? job.done / job.total : 0));
      if (!running.isConnected) fill(panel, running);
    },
  );
  return panel;
}
