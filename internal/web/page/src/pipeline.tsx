import { useMemo, useState } from "preact/hooks";
import { type Endpoint, Problem, request, useAction, useLoad, useSettled } from "./api";
import { DatasetPanel } from "./dataset";
import { count, duration, plural, quoted } from "./format";
import { Graph, relatives } from "./graph";
import { EventLog, PastUpdates } from "./history";
import { FullRefresh } from "./refresh";
import { go, here, type Route } from "./route";
import { type Outcome, outcomes, techniques } from "./runs";
import type { DatasetNode, Fault, Pipeline, Update } from "./types";
import { Choice, Empty, Faults, Search, Status, When } from "./widgets";

export function PipelineView({ api, pipeline, route }: { api: Endpoint; pipeline: Pipeline; route: Route }) {
  const last = pipeline.last_update;
  const number = Number(route.query.get("update")) || last?.number;
  const version = `${pipeline.revision} ${last?.number} ${last?.events} ${last?.state}`;
  const shown = useLoad<Update>(number ? api(`/updates/${route.query.get("update") ?? "latest"}`) : undefined, version).data;
  const results = useMemo(() => outcomes(shown?.flows), [shown]);
  const opened = route.query.get("dataset");
  const [picked, setPicked] = useState<string[]>([]);
  const [typed, setTyped] = useState("");
  const filter = useSettled(typed, 150);
  const [look, setLook] = useState<"Graph" | "List">("Graph");
  const action = useAction();

  const matches = pipeline.datasets.filter(({ name }) => `${name} ${results.get(name)?.status ?? ""}`.toLowerCase().includes(filter.toLowerCase()));
  const kin = relatives(pipeline.datasets, matches.map(({ name }) => name));
  const selection = picked.length > 0 ? picked : opened ? [opened] : [];
  function choose(name: string, adding: boolean) {
    setPicked(!adding ? [] : selection.includes(name) ? selection.filter((other) => other !== name) : [...selection, name]);
    if (!adding) go(here({ dataset: name }));
  }
  const faults = action.faults ?? (pipeline.faults.length > 0 ? pipeline.faults : shown?.faults);
  return (
    <main class="workspace" onKeyDown={(e) => e.key === "Escape" && opened && !document.querySelector("dialog") && go(here({ dataset: null }))}>
      <Toolbar api={api} pipeline={pipeline} shown={shown} selection={selection} action={action} />
      <div class="split">
        <div class="stack">
          <Faults faults={faults} />
          <Faults faults={pipeline.warnings} tone="warn" />
          <div class="line bar">
            <Search label="Filter by name or status" value={typed} onInput={setTyped} />
            <small>{filter ? `${matches.length} of ${pipeline.datasets.length}` : plural(pipeline.datasets.length, "dataset")}</small>
            <span class="gap" />
            <Choice label="Show as" options={["Graph", "List"]} value={look} onChange={setLook} />
          </div>
          {matches.length === 0 ? (
            <Empty>{filter ? "No dataset matches." : "The pipeline declares no datasets yet."}</Empty>
          ) : look === "Graph" ? (
            <Graph
              datasets={pipeline.datasets.filter(({ name }) => kin.has(name))}
              outcomes={results}
              opened={opened}
              picked={picked}
              found={filter ? matches.map(({ name }) => name) : []}
              onChoose={choose}
            />
          ) : (
            <DatasetList datasets={matches} results={results} selection={selection} onChoose={choose} />
          )}
          {number && <EventLog api={api} number={number} version={version} />}
        </div>
        {opened ? (
          <DatasetPanel key={opened} api={api} pipeline={pipeline} name={opened} tab={route.query.get("tab")} update={number} version={version} />
        ) : (
          <PastUpdates api={api} pipeline={pipeline} shown={number} version={version} />
        )}
      </div>
    </main>
  );
}

interface ToolbarProps {
  api: Endpoint;
  pipeline: Pipeline;
  shown?: Update;
  selection: string[];
  action: ReturnType<typeof useAction>;
}

function Toolbar({ api, pipeline, shown, selection, action }: ToolbarProps) {
  const [confirming, setConfirming] = useState(false);
  const [validRevision, setValidRevision] = useState<string>();
  const running = pipeline.running;
  const idle = !running && !action.busy;
  const start = (body: object) => action.run(() => request("POST", api("/updates"), body).then(() => go(here({ update: null }))));
  async function validate() {
    setValidRevision(undefined);
    const { faults } = await request<{ faults: Fault[] }>("POST", api("/validate"));
    if (faults.length > 0) throw new Problem(faults);
    setValidRevision(pipeline.revision);
  }
  function setMode(mode: string) {
    if (mode === "Development" || location.hash.includes("mode=")) return go(here({ mode: mode === "Development" ? "development" : null, update: null }));
    if (pipeline.development) action.run(() => Promise.reject(new Error("The settings or the command line put this pipeline in development mode.")));
  }
  return (
    <div class="line toolbar">
      <div class="line" role="status">
        <Status state={shown?.state ?? "Not run"} />
        {shown && (
          <small>
            Update {shown.number} · <When time={shown.started} /> · {duration(shown.seconds)}
          </small>
        )}
        {shown && shown.number < (pipeline.last_update?.number ?? 0) && <a href={here({ update: null })}>Show the latest</a>}
        {validRevision === pipeline.revision && <span class="tag good">No errors</span>}
      </div>
      <span class="gap" />
      <Choice label="Mode" options={["Development", "Production"]} value={pipeline.development ? "Development" : "Production"} onChange={setMode} />
      <button disabled={action.busy} onClick={() => action.run(validate)}>
        Validate
      </button>
      <button
        disabled={!idle || selection.length === 0}
        title="Shift-click datasets to select several"
        onClick={() => start({ select: selection.map(quoted) })}
      >
        Refresh {selection.length > 1 ? `${selection.length} selected` : "selection"}
      </button>
      <button disabled={!idle} onClick={() => setConfirming(true)}>
        Full refresh…
      </button>
      {running ? (
        <button class="danger wide" onClick={() => action.run(() => request("POST", api("/stop")))}>
          Stop
        </button>
      ) : (
        <button class="primary wide" disabled={!idle} onClick={() => start({})}>
          Start
        </button>
      )}
      {confirming && <FullRefresh api={api} selection={selection} onStart={start} onClose={() => setConfirming(false)} />}
    </div>
  );
}

function DatasetList(props: { datasets: DatasetNode[]; results: Map<string, Outcome>; selection: string[]; onChoose: (name: string, adding: boolean) => void }) {
  return (
    <div class="scroll">
      <table class="list dense">
        <thead>
          <tr>
            <th>Dataset</th>
            <th>Kind</th>
            <th>Status</th>
            <th>Technique</th>
            {["Written", "Dropped", "Violations", "Time"].map((title) => <th class="number">{title}</th>)}
          </tr>
        </thead>
        <tbody>
          {props.datasets.map(({ name, kind }) => {
            const result = props.results.get(name);
            return (
              <tr key={name}>
                <td>
                  <span class="line">
                    <input type="checkbox" aria-label={`Select ${name}`} checked={props.selection.includes(name)} onChange={() => props.onChoose(name, true)} />
                    <a href={here({ dataset: name })}>{name}</a>
                  </span>
                </td>
                <td>{kind}</td>
                <td>{result && <Status state={result.status || "Waiting"} />}</td>
                <td>{result && techniques[result.technique]}</td>
                {[result?.written, result?.dropped, result?.violations].map((n) => <td class="number">{n === undefined ? "" : count(n)}</td>)}
                <td class="number">{result && duration(result.seconds)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
