// Building elements. A string always becomes text, never markup.

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** h("a.button.quiet", { href, onclick }, "text", ...). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("aria-") ? value != null : value != null && value !== false)
      element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** Replace an element's content, keeping the keyboard's place in it. */
export function fill(element, ...children) {
  const stops = () => [...element.querySelectorAll("a, button, input")];
  const place = element.contains(document.activeElement) ? stops().indexOf(document.activeElement) : -1;
  element.replaceChildren(...present(children));
  stops()[place]?.focus({ preventScroll: true });
  return element;
}

/** Whether a key is meant for a field or a dialog, and so is no shortcut. */
export const isTyping = (event) => Boolean(event.target.closest("input, dialog"));
