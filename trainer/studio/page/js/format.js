// Numbers and times as words.

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const exactPercent = (share) => `${+(100 * share).toFixed(2)}%`;
export const score = (value) => value.toFixed(2);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const fileName = (path) => path.split("/").at(-1);

export function moment(time, timeStyle = "short") {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "–";
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle } : { dateStyle: "medium", timeStyle: "short" });
}

export function duration(seconds) {
  const [size, unit] = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ].find(([size]) => seconds >= size) ?? [1, "second"];
  return count(Math.floor(seconds / size), unit);
}
