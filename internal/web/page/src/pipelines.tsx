import { useState } from "preact/hooks";
import { useLoad, useTicks } from "./api";
import { count, duration } from "./format";
import { link } from "./route";
import type { PipelineSummary } from "./types";
import { Await, Empty, Search, Status, When } from "./widgets";

export function PipelineList() {
  const loaded = useLoad<PipelineSummary[]>("/api/pipelines", useTicks(2000));
  const [filter, setFilter] = useState("");
  return (
    <main class="page">
      <div class="line heading">
        <h1>Pipelines</h1>
        <span class="gap" />
        <Search label="Filter pipelines" value={filter} onInput={setFilter} />
        <a class="button primary" href="#/new">
          New pipeline
        </a>
      </div>
      <Await loaded={loaded}>
        {(all) => (
          <div class="card">
            <table class="list">
              <thead>
                <tr>
                  <th>Name</th>
                  <th>State</th>
                  <th>Last update</th>
                  <th>Next update</th>
                  <th class="number">Datasets</th>
                </tr>
              </thead>
              <tbody>
                {all.filter((p) => p.name.toLowerCase().includes(filter.toLowerCase())).map((p) => <Row key={p.id} pipeline={p} />)}
              </tbody>
            </table>
            {all.length === 0 && <Empty>There are no pipelines here yet.</Empty>}
          </div>
        )}
      </Await>
    </main>
  );
}

function Row({ pipeline: p }: { pipeline: PipelineSummary }) {
  const last = p.last_update;
  return (
    <tr>
      <td>
        <a class="cover" href={link(["pipelines", p.id])}>
          {p.name}
        </a>{" "}
        {p.development && <span class="tag warn">development</span>}
        <small>{p.path}</small>
      </td>
      <td>
        <Status state={p.faults.length > 0 ? "INVALID" : (last?.state ?? "Not run")} />
      </td>
      <td>
        {last ? <When time={last.started} /> : "–"}
        {last && <small>{duration(last.seconds)}</small>}
      </td>
      <td>
        {p.next_update ? <When time={p.next_update} /> : p.continuous ? "Continuous" : "On request"}
        <small>{p.schedule}</small>
      </td>
      <td class="number">{count(p.dataset_count)}</td>
    </tr>
  );
}
