import { useEffect, useState } from "preact/hooks";

// All that says which view is shown is in the address after #, so that links and the back button work.

export interface Route {
  path: string[];
  query: URLSearchParams;
}

function current(): Route {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  // Unlike decodeURIComponent, this takes an address that has been cut short.
  const decoded = (part: string) => new URLSearchParams(`a=${part}`).get("a")!;
  return { path: path.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => addEventListener("hashchange", () => setRoute(current())), []);
  return route;
}

type Changes = Record<string, string | number | null | undefined>;

/** link leads to a path, in the present mode. */
export function link(path: string[], changes: Changes = {}): string {
  const entries = Object.entries({ mode: current().query.get("mode"), ...changes }).filter(([, value]) => value);
  const query = new URLSearchParams(entries.map(([key, value]) => [key, String(value)])).toString();
  return "#/" + path.map(encodeURIComponent).join("/") + (query && "?" + query);
}

/** here leads to the present view with some of its choices changed. */
export function here(changes: Changes): string {
  const { path, query } = current();
  return link(path, { ...Object.fromEntries(query), ...changes });
}

export function go(address: string) {
  location.hash = address;
}
