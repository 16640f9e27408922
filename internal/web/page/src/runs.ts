import { count, duration, sum } from "./format";
import type { FlowRun } from "./types";

/** Outcome is what all of a dataset's flows did in one update. */
export interface Outcome {
  status: string;
  technique: string;
  seconds: number;
  written: number;
  dropped: number;
  violations: number;
}

// A dataset has the first of these that any of its flows has.
const statuses = ["FAILED", "RUNNING", "STARTING", "STOPPED", "SKIPPED", "", "COMPLETED", "EXCLUDED"];
export const techniques: Record<string, string> = { full: "full", incremental: "incremental", no_op: "up to date" };

export function outcomes(flows: FlowRun[] = []): Map<string, Outcome> {
  const byDataset = new Map<string, FlowRun[]>();
  for (const flow of flows) byDataset.set(flow.dataset, [...(byDataset.get(flow.dataset) ?? []), flow]);
  return new Map([...byDataset].map(([dataset, runs]) => [dataset, outcomeOf(runs)]));
}

function outcomeOf(runs: FlowRun[]): Outcome {
  return {
    status: statuses.find((status) => runs.some((run) => run.status === status)) ?? "",
    technique: Object.keys(techniques).find((technique) => runs.some((run) => run.technique === technique)) ?? "",
    seconds: Math.max(...runs.map((run) => run.seconds)),
    written: sum(runs, (run) => run.rows_written),
    dropped: sum(runs, (run) => run.rows_dropped),
    violations: sum(runs.flatMap((run) => run.expectations), (rule) => rule.failed_records),
  };
}

/** brief says in a few words how a dataset fared. */
export function brief(outcome?: Outcome): string {
  if (!outcome) return "";
  const { status, technique, written, seconds } = outcome;
  if (technique === "no_op") return "up to date";
  if (status === "COMPLETED") return `${count(written)} written · ${techniques[technique] ?? "done"} · ${duration(seconds)}`;
  const word = status === "STARTING" ? "running" : status.toLowerCase() || "waiting";
  return written > 0 ? `${word} · ${count(written)} written` : word;
}
