import { useMemo } from "preact/hooks";
import { plural } from "./format";
import { moveByArrows } from "./keys";
import { brief, type Outcome } from "./runs";
import type { DatasetNode } from "./types";
import { Clipped, Mark, toneOf } from "./widgets";

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** layersOf groups names by the longest chain of datasets that leads to each. */
function layersOf(datasets: DatasetNode[]): string[][] {
  const depths = new Map<string, number>();
  const layers: string[][] = [];
  // Datasets come after all that they read.
  for (const { name, reads } of datasets) {
    const depth = Math.max(-1, ...reads.map((read) => depths.get(read) ?? -1)) + 1;
    depths.set(name, depth);
    (layers[depth] ??= []).push(name);
  }
  return layers.map((layer) => layer.sort(byName));
}

interface Props {
  datasets: DatasetNode[];
  shown: Set<string>;
  outcomes: Map<string, Outcome>;
  selection: string[];
  onChoose: (name: string, adding: boolean) => void;
}

/** DatasetMap shows a pipeline that has too many edges to follow: a tile for each dataset, a band for each layer. */
export function DatasetMap({ datasets, shown, outcomes, selection, onChoose }: Props) {
  const layers = useMemo(() => layersOf(datasets), [datasets]).map((layer) => layer.filter((name) => shown.has(name)));
  const tabStop = selection.find((name) => shown.has(name)) ?? layers.flat()[0];
  const tile = (name: string) => {
    const outcome = outcomes.get(name);
    const tone = outcome?.status === "COMPLETED" && outcome.violations > 0 ? "warn" : toneOf(outcome?.status);
    return (
      <button
        key={name}
        class={`tile ${tone}`}
        data-dataset={name}
        title={[name, brief(outcome), outcome?.violations && plural(outcome.violations, "violation")].filter(Boolean).join("\n")}
        tabIndex={name === tabStop ? 0 : -1}
        aria-pressed={selection.includes(name)}
        onClick={(e) => onChoose(name, e.shiftKey || e.ctrlKey || e.metaKey)}
      >
        <Mark state={outcome?.status} />
        <Clipped text={name} />
      </button>
    );
  };
  return (
    <div class="scroll padded map" role="group" aria-label="Map of datasets" onKeyDown={moveByArrows}>
      {layers.map((layer, depth) => layer.length > 0 && (
        <section key={depth}>
          <h3>
            Layer {depth + 1} · {plural(layer.length, "dataset")}
          </h3>
          <div class="tiles">{layer.map(tile)}</div>
        </section>
      ))}
    </div>
  );
}
