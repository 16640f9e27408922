import { go, link } from "./route";

// What is in the SQL editor, and what was, lasts as long as the browser's tab.

export const dialects = ["Databricks SQL", "Dataflow SQL"] as const;

export interface Draft {
  sql: string;
  dialect: (typeof dialects)[number];
  /** parameters each have a name, a value, and in Dataflow SQL a type. */
  parameters: string[][];
  /** job is the one that the query was opened from. */
  job?: Record<string, unknown>;
}

const mostRecent = 20;

export const savedDraft = (id: string): Draft => ({ sql: "", dialect: dialects[0], parameters: [], ...JSON.parse(sessionStorage.getItem(`draft ${id}`) ?? "{}") });
export const saveDraft = (id: string, draft: Partial<Draft>) => sessionStorage.setItem(`draft ${id}`, JSON.stringify(draft));
export const recentDrafts = (id: string): Draft[] => JSON.parse(sessionStorage.getItem(`recent ${id}`) ?? "[]");

/** remember keeps a query that is run, or about to be replaced. */
export function remember(id: string, draft: Draft) {
  const others = recentDrafts(id).filter(({ sql }) => sql !== draft.sql);
  if (draft.sql.trim()) sessionStorage.setItem(`recent ${id}`, JSON.stringify([draft, ...others].slice(0, mostRecent)));
}

export function openInEditor(id: string, draft: Partial<Draft>) {
  remember(id, savedDraft(id));
  saveDraft(id, draft);
  go(link(["pipelines", id, "sql"]));
}
