import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { type EditorView, keymap, placeholder } from "@codemirror/view";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Endpoint, request, send, useAction, useLoad } from "./api";
import { Catalog } from "./catalog";
import { completions } from "./complete";
import { Editor, sqlKeywords, sqlLanguage } from "./editor";
import { duration, plural } from "./format";
import { go, link } from "./route";
import type { CatalogEntry, Column, Fault, FunctionDoc, Pipeline, Result } from "./types";
import { Empty, Faults, Grid, Mark, Prose, rowCount, Rows } from "./widgets";

/** Draft is what is in the editor. It lasts as long as the browser's tab. */
export interface Draft {
  sql: string;
  parameters: string[][];
}

const savedDraft = (id: string): Draft => ({ sql: "", parameters: [], ...JSON.parse(sessionStorage.getItem(`draft ${id}`) ?? "{}") });
const saveDraft = (id: string, draft: Partial<Draft>) => sessionStorage.setItem(`draft ${id}`, JSON.stringify(draft));

export function openInEditor(id: string, draft: Partial<Draft>) {
  saveDraft(id, draft);
  go(link(["pipelines", id, "sql"]));
}

interface Checked {
  columns: Column[];
  faults: Fault[];
}

/** useCheck validates a query once typing pauses, and underlines its faults. */
function useCheck(api: Endpoint, query: { sql: string }, view: { current: EditorView | null }, version: unknown): Checked | undefined {
  const [checked, setChecked] = useState<Checked>();
  useEffect(() => {
    const abort = new AbortController();
    const timer = setTimeout(async () => {
      const answer = query.sql.trim() ? await request<Checked>("POST", api("/check"), query, abort.signal).catch(() => undefined) : undefined;
      if (abort.signal.aborted || view.current?.state.doc.toString() !== query.sql) return;
      setChecked(answer);
      const marks = (answer?.faults ?? []).flatMap(({ range, message, hint }): Diagnostic[] =>
        range ? [{ from: range[0], to: range[1], severity: "error", message: hint ? `${message}\n${hint}` : message }] : [],
      );
      view.current.dispatch(setDiagnostics(view.current.state, marks));
    }, 300);
    return () => (clearTimeout(timer), abort.abort());
  }, [api, JSON.stringify(query), version]);
  return checked;
}

function saveFile(name: string, content: Blob) {
  const anchor = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(content) });
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

export function SqlView({ api, pipeline }: { api: Endpoint; pipeline: Pipeline }) {
  const [draft, setDraft] = useState(() => savedDraft(pipeline.id));
  const change = (part: Partial<Draft>) => setDraft((old) => ({ ...old, ...part }));
  useEffect(() => void saveDraft(pipeline.id, draft), [draft]);
  const query = { sql: draft.sql, parameters: Object.fromEntries(draft.parameters.filter(([name]) => name)) };

  const catalog = useLoad<CatalogEntry[]>(api("/catalog"), `${pipeline.last_update?.number} ${pipeline.last_update?.state}`);
  const functions = useLoad<FunctionDoc[]>("/api/functions").data;
  const view = useRef<EditorView | null>(null);
  const checked = useCheck(api, query, view, catalog.data);
  const [showParameters, setShowParameters] = useState(draft.parameters.length > 0);
  const [shown, setShown] = useState<{ query: object; result: Result }>();
  const action = useAction();
  const abort = useRef(new AbortController());
  useEffect(() => (view.current?.focus(), () => abort.current.abort()), []);

  const cancellable = (work: (signal: AbortSignal) => Promise<void>) => action.busy || action.run(() => work((abort.current = new AbortController()).signal));
  const run = useRef(() => {});
  run.current = () =>
    cancellable(async (signal) => {
      setShown(undefined);
      setShown({ query, result: await request<Result>("POST", api("/query"), query, signal) });
    });
  const download = (format: string) =>
    cancellable(async (signal) => saveFile(`result.${format}`, await (await send("POST", api("/download"), { ...shown!.query, format }, signal)).blob()));
  const extensions = useMemo(
    () => [
      sqlLanguage,
      sqlLanguage.data.of({ autocomplete: completions(catalog.data ?? [], functions ?? []) }),
      sqlLanguage.data.of({ autocomplete: sqlKeywords }),
      placeholder("SELECT * FROM …"),
      keymap.of([{ key: "Mod-Enter", run: () => (run.current(), true) }]),
    ],
    [catalog.data, functions],
  );
  function insert(text: string) {
    view.current!.dispatch(view.current!.state.replaceSelection(text));
    view.current!.focus();
  }
  return (
    <main class="workspace">
      <div class="split">
        <Catalog loaded={catalog} onInsert={insert} />
        <div class="stack">
          <div class="line toolbar">
            <button class="fold" aria-expanded={showParameters} onClick={() => setShowParameters(!showParameters)}>
              Parameters
            </button>
            <span class="gap" />
            {action.busy ? (
              <button class="danger wide" onClick={() => abort.current.abort()}>
                Cancel
              </button>
            ) : (
              <button class="primary wide" title="Ctrl+Enter" disabled={!draft.sql.trim()} onClick={() => run.current()}>
                Run
              </button>
            )}
          </div>
          {showParameters && (
            <div class="parameters">
              <Rows noun="parameter" columns={["Name", "Value"]} rows={draft.parameters} onChange={(parameters) => change({ parameters })} />
            </div>
          )}
          <Editor label="Query" initial={draft.sql} onChange={(sql) => change({ sql })} extensions={extensions} viewRef={view} />
          <Verdict checked={checked} />
          <Faults faults={action.faults} />
          {shown && <Results result={shown.result} onDownload={download} />}
          {!shown && !action.faults && <Empty>{action.busy ? "Running…" : "Run a query with Ctrl+Enter. Queries only read."}</Empty>}
        </div>
      </div>
    </main>
  );
}

function Verdict({ checked }: { checked?: Checked }) {
  const fault = checked?.faults[0];
  return (
    <div class="line bar verdict" role="status">
      {checked && <Mark state={fault ? "INVALID" : "COMPLETED"} />}
      {checked && (
        <span>
          <Prose text={fault ? [fault.message, fault.hint].filter(Boolean).join(" — ") : `Valid, with ${plural(checked.columns.length, "column")}`} />
        </span>
      )}
    </div>
  );
}

function Results({ result, onDownload }: { result: Result; onDownload: (format: string) => void }) {
  return (
    <>
      <div class="line bar">
        <b>{rowCount(result)}</b>
        <small>{duration(result.seconds)}</small>
        <span class="gap" />
        <small>Download all as</small>
        <button onClick={() => onDownload("parquet")}>Parquet</button>
        <button onClick={() => onDownload("xlsx")}>Excel</button>
      </div>
      <Faults faults={result.notes.map((note) => ({ message: note, rendered: note }))} tone="warn" />
      <Grid result={result} />
    </>
  );
}
