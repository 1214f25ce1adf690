// One photo at a time, large.

import { fill, h } from "../dom.js";
import { store } from "../store.js";
import { openDialog } from "./dialogs.js";
import { movePhotos } from "./edits.js";
import { button, iconButton, notice } from "./pieces.js";
import { flagWords, pictureUrl } from "./thumb.js";

/** The arrow keys go through `names`. */
export function openViewer(names, place = 0) {
  const content = h("div.stack"),
    dialog = openDialog("Photo", content, "wide");
  const leaveFor = (action) => () => (dialog.close(), action());

  function show(wanted) {
    place = (wanted + names.length) % names.length;
    const name = names[place],
      photo = store.gallery.byName.get(name),
      flag = photo?.flag;
    const stage = h("img.stage", { alt: name, src: pictureUrl(name, { large: 1 }) });
    stage.onerror = async () => stage.replaceWith(notice("warn", (await (await fetch(stage.src)).json()).error));
    const search = () => dispatchEvent(new CustomEvent("search-for", { detail: name }));
    const relabel =
      flag?.kind === "suspect" &&
      button(
        `Move to ${flag.about}`,
        leaveFor(() => movePhotos([name], flag.about)),
      );
    fill(
      content,
      h(
        "div.row",
        h("h2.grow.clip", name),
        iconButton("close", "Close", () => dialog.close()),
      ),
      stage,
      flag && notice("warn", flagWords(flag)[1], relabel),
      h(
        "div.row",
        names.length > 1 && [
          iconButton("left", "Previous", () => show(place - 1)),
          iconButton("right", "Next", () => show(place + 1)),
        ],
        h("span.grow.soft", names.length > 1 && `${place + 1} of ${names.length}`),
        photo && store.state.model && button("Search with it", leaveFor(search), { symbol: "search" }),
      ),
    );
  }

  dialog.onkeydown = ({ key }) =>
    key === "ArrowLeft" ? show(place - 1) : key === "ArrowRight" ? show(place + 1) : undefined;
  show(place);
  content.querySelector("button").focus();
}
