import { useState } from "preact/hooks";
import { count, duration } from "./format";
import { moveByArrows } from "./keys";
import { here } from "./route";
import { type Outcome, techniques } from "./runs";
import type { DatasetNode } from "./types";
import { Name, Status } from "./widgets";

const figures = { written: "Written", dropped: "Dropped", violations: "Violations", seconds: "Time" };
type Figure = keyof typeof figures;

interface Props {
  datasets: DatasetNode[];
  outcomes: Map<string, Outcome>;
  selection: string[];
  onChoose: (name: string, adding: boolean) => void;
}

export function DatasetList({ datasets, outcomes, selection, onChoose }: Props) {
  const [order, setOrder] = useState<Figure>();
  const size = ({ name }: DatasetNode) => (order && outcomes.get(name)?.[order]) ?? 0;
  const columns = Object.keys(figures) as Figure[];
  return (
    <div class="scroll">
      <table class="list dense">
        <thead>
          <tr>
            {["Dataset", "Kind", "Status", "Technique"].map((title) => <th>{title}</th>)}
            {columns.map((figure) => (
              <th class="number" aria-sort={figure === order ? "descending" : undefined}>
                <button title="Sort, largest first" onClick={() => setOrder(figure === order ? undefined : figure)}>{figures[figure]}</button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {datasets.toSorted((a, b) => size(b) - size(a)).map(({ name, kind }) => {
            const outcome = outcomes.get(name);
            return (
              <tr key={name}>
                <td class="wrap first">
                  <span class="line">
                    <input type="checkbox" aria-label={`Select ${name}`} checked={selection.includes(name)} onChange={() => onChoose(name, true)} />
                    <a href={here({ dataset: name })} data-dataset={name} onKeyDown={moveByArrows}><Name text={name} /></a>
                  </span>
                </td>
                <td>{kind}</td>
                <td>{outcome && <Status state={outcome.status || "Waiting"} />}</td>
                <td>{outcome && techniques[outcome.technique]}</td>
                {columns.map((figure) => <td class="number">{outcome && (figure === "seconds" ? duration : count)(outcome[figure])}</td>)}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
