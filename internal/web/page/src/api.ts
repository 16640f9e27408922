import { useEffect, useRef, useState } from "preact/hooks";
import type { Fault, PipelineSummary } from "./types";

export class Problem extends Error {
  constructor(readonly faults: Fault[]) {
    super(faults[0]?.message);
  }
}

export function faultsOf(error: unknown): Fault[] {
  if (error instanceof Problem) return error.faults;
  const message = error instanceof TypeError ? "The server does not answer. Is millrace still running?" : (error as Error).message;
  return [{ message, rendered: message }];
}

export async function send(method: string, url: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(url, { method, signal, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
  if (response.ok) return response;
  // A proxy may answer in the server's place.
  if (response.headers.get("Content-Type") !== "application/json") throw new Error(`The server answered ${response.status} ${response.statusText}.`);
  throw new Problem((await response.json()).faults);
}

export async function request<T>(method: string, url: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  return (await send(method, url, body, signal)).json();
}

/** Endpoint gives the address of a path under one pipeline, in the mode that is being viewed. */
export type Endpoint = (path: string, query?: string[][]) => string;

export function endpointOf(id: string, mode: string | null): Endpoint {
  return (path, query = []) => {
    const search = new URLSearchParams(mode ? [...query, ["mode", mode]] : query).toString();
    return `/api/pipelines/${encodeURIComponent(id)}${path}${search && "?" + search}`;
  };
}

export interface Loaded<T> {
  data?: T;
  faults?: Fault[];
}

/**
 * useLoad fetches an address, and again whenever version changes. Meanwhile the last answer stays, so nothing flickers.
 * One request runs at a time, with a rest between, so a stream of changes can neither pile requests up nor starve them.
 */
export function useLoad<T>(url: string | undefined, version?: unknown, body?: unknown): Loaded<T> {
  const key = url + JSON.stringify(body ?? "");
  const [state, setState] = useState<Loaded<T> & { key?: string }>({});
  const refresh = useRef(() => {});
  useEffect(() => {
    const abort = new AbortController();
    let busy = false;
    let again = false;
    refresh.current = async () => {
      again = true;
      while (url && again && !busy && !abort.signal.aborted) {
        [busy, again] = [true, false];
        const began = performance.now();
        const loaded = await request<T>(body ? "POST" : "GET", url, body, abort.signal).then(
          (data) => ({ data }),
          (error) => ({ faults: faultsOf(error) }),
        );
        if (!abort.signal.aborted) setState({ ...loaded, key });
        if (again) await new Promise((resume) => setTimeout(resume, Math.min(2000, 2 * (performance.now() - began))));
        busy = false;
      }
    };
    return () => abort.abort();
  }, [key]);
  useEffect(() => void refresh.current(), [key, version]);
  return state.key === key ? state : {};
}

/** useAction runs what a button does, and keeps its faults. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; faults?: Fault[] }>({});
  async function run(action: () => Promise<unknown>) {
    setState({ busy: true });
    try {
      await action();
      setState({});
    } catch (error) {
      setState((error as Error).name === "AbortError" ? {} : { faults: faultsOf(error) });
    }
  }
  return { ...state, run, clear: () => setState({}) };
}

/** useSettled follows a value once it has stopped changing. */
export function useSettled<T>(value: T, milliseconds: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** useRemembered is a choice that the browser keeps. */
export function useRemembered(key: string, initial: string): [string, (value: string) => void] {
  const [value, setValue] = useState(localStorage.getItem(key) ?? initial);
  return [value, (chosen) => (localStorage.setItem(key, chosen), setValue(chosen))];
}

/** useTicks counts intervals while the page is in view. */
export function useTicks(milliseconds: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((n) => n + 1), milliseconds);
    return () => clearInterval(timer);
  }, [milliseconds]);
  return ticks;
}

/** useLive follows a pipeline's summary. A hidden tab gives its connection back, since a browser allows only six. */
export function useLive(url: string): { summary?: PipelineSummary; offline?: boolean } {
  const [state, setState] = useState<{ url?: string; summary?: PipelineSummary; offline?: boolean }>({});
  useEffect(() => {
    let source: EventSource | undefined;
    const connect = () => {
      source?.close();
      if (document.hidden) return;
      source = new EventSource(url);
      source.addEventListener("pipeline", (message) => setState({ url, summary: JSON.parse(message.data) }));
      source.onerror = () => setState((old) => ({ ...old, offline: true }));
    };
    connect();
    document.addEventListener("visibilitychange", connect);
    return () => {
      source?.close();
      document.removeEventListener("visibilitychange", connect);
    };
  }, [url]);
  return state.url === url ? state : {};
}
