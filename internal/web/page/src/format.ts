export const count = (n: number) => n.toLocaleString("en");

export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const sum = <T>(items: T[], of: (item: T) => number) => items.reduce((total, item) => total + of(item), 0);

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 48 * 60) return `${Math.floor(minutes / 1440)} days`;
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function bytes(n: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${+(n / 1000 ** power).toFixed(1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const relativeFormat = new Intl.RelativeTimeFormat("en", { style: "short" });

export function relative(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  for (const [unit, length] of [["day", 86400], ["hour", 3600], ["minute", 60]] as const) {
    if (Math.abs(seconds) >= length) return relativeFormat.format(Math.trunc(seconds / length), unit);
  }
  return seconds > 1 ? "within a minute" : "just now";
}

export const clock = (time: string) => new Date(time).toLocaleTimeString("en-GB");

/** utc writes a moment as results do. */
export const utc = (time: string) => new Date(time).toISOString().slice(0, 19).replace("T", " ") + " UTC";

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** quoted writes a dataset's name so that a selection cannot take part of it for a + or a dot. */
export const quoted = (name: string) =>
  name.split(".").map((part) => "`" + part.replaceAll("`", "``") + "`").join(".");
