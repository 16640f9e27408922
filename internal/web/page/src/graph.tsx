import { Graph as Dagre, layout } from "@dagrejs/dagre";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { plural } from "./format";
import { elementOf, moveByArrows } from "./keys";
import { brief, type Outcome } from "./runs";
import type { DatasetNode } from "./types";
import { Clipped, Mark, toneOf } from "./widgets";

const [narrowest, widest, height, margin] = [224, 290, 76, 28];
// A graph opens no smaller than can be read, and scrolls instead.
const [smallest, readable, largest] = [0.15, 0.75, 1.5];

interface Place {
  x: number;
  y: number;
}

function arrange(datasets: DatasetNode[]) {
  const width = Math.min(widest, Math.max(narrowest, ...datasets.map(({ name }) => 50 + 7.5 * name.length)));
  const graph = new Dagre();
  graph.setGraph({ rankdir: "LR", nodesep: 18, ranksep: 52, edgesep: 8, marginx: margin, marginy: margin, ranker: datasets.length > 150 ? "tight-tree" : "network-simplex" });
  // Nodes go by number, since the layout keeps them in plain objects, where a name such as __proto__ is not safe.
  const ids = new Map(datasets.map((dataset, i) => [dataset.name, String(i)]));
  for (const id of ids.values()) graph.setNode(id, { width, height });
  const links = datasets.flatMap((to) => to.reads.filter((from) => ids.has(from)).map((from) => ({ from, to: to.name })));
  for (const { from, to } of links) graph.setEdge(ids.get(from)!, ids.get(to)!, {});
  layout(graph);
  const places = new Map<string, Place>([...ids].map(([name, id]) => [name, graph.node(id)]));
  const edges = links.map(({ from, to }) => {
    const [start, end] = [places.get(from)!, places.get(to)!];
    const bends: Place[] = graph.edge(ids.get(from)!, ids.get(to)!).points.slice(2, -2).filter((_: Place, i: number) => i % 2 === 0);
    const lanes = bends.flatMap(({ x, y }) => [{ x: x - width / 2, y }, { x: x + width / 2, y }]);
    return { from, to, path: curve([{ x: start.x + width / 2, y: start.y }, ...lanes, { x: end.x - width / 2 - 2, y: end.y }]) };
  });
  const size = graph.graph();
  return { places, edges, nodeWidth: width, width: Math.max(size.width ?? 0, 1), height: Math.max(size.height ?? 0, 1) };
}

function curve(points: Place[]): string {
  const steps = points.slice(1).map(({ x, y }, i) => {
    const middle = (points[i].x + x) / 2;
    return `C${middle},${points[i].y} ${middle},${y} ${x},${y}`;
  });
  return `M${points[0].x},${points[0].y}${steps.join("")}`;
}

/** relatives returns some datasets with all that they read, and all that reads them. */
export function relatives(datasets: DatasetNode[], names: string[]): Set<string> {
  const [above, below] = [new Set(names), new Set(names)];
  // Datasets come after all that they read.
  for (const { name, reads } of datasets) if (reads.some((read) => below.has(read))) below.add(name);
  for (const { name, reads } of datasets.toReversed()) if (above.has(name)) reads.forEach((read) => above.add(read));
  return new Set([...above, ...below]);
}

interface Props {
  datasets: DatasetNode[];
  outcomes: Map<string, Outcome>;
  opened?: string | null;
  picked?: string[];
  /** found are the matches of a filter. */
  found?: string[];
  /** captions take the place of outcomes, in a graph that is not an update's. */
  captions?: Map<string, string>;
  /** onChoose is told whether a key was held that adds to a selection. */
  onChoose?: (name: string, adding: boolean) => void;
}

export function Graph({ datasets, outcomes, opened, picked = [], found = [], captions, onChoose }: Props) {
  const shape = useMemo(() => arrange(datasets), [JSON.stringify(datasets)]);
  const related = useMemo(() => opened && shape.places.has(opened) && relatives(datasets, [opened]), [shape, opened]);
  const viewport = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState(1);
  const zoomBy = (factor: number) => setZoom((old) => Math.min(largest, Math.max(smallest, old * factor)));
  // What is in the middle stays there as the zoom changes.
  const zoomBefore = useRef(zoom);
  useLayoutEffect(() => {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = viewport.current!;
    const growth = zoom / zoomBefore.current - 1;
    viewport.current!.scrollBy((scrollLeft + clientWidth / 2) * growth, (scrollTop + clientHeight / 2) * growth);
    zoomBefore.current = zoom;
  }, [zoom]);
  const fitting = () => Math.min(1, viewport.current!.clientWidth / shape.width, viewport.current!.clientHeight / shape.height);
  const failed = datasets.find(({ name }) => outcomes.get(name)?.status === "FAILED")?.name;
  useLayoutEffect(() => setZoom(Math.max(readable, fitting())), [shape, !opened]);
  useEffect(() => {
    const first = elementOf(opened) ?? elementOf(found[0] ?? failed ?? datasets[0]?.name);
    first?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [shape, opened, found[0], failed]);

  function pinch(event: WheelEvent) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / 300));
  }
  const tabStop = related ? opened : (found[0] ?? datasets[0]?.name);
  return (
    <div class="graph">
      <div class="viewport" ref={viewport} onWheel={pinch} onMouseMove={(e) => e.buttons === 1 && e.currentTarget.scrollBy(-e.movementX, -e.movementY)}>
        <div class="canvas" role="group" aria-label="Graph of datasets" style={{ width: `${shape.width}px`, height: `${shape.height}px`, zoom }}>
          <svg class="edges" width={shape.width} height={shape.height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
              <path d="M0 0l8 4-8 4z" />
            </marker>
            {shape.edges.map(({ from, to, path }) => (
              <path d={path} marker-end="url(#arrow)" class={related ? (related.has(from) && related.has(to) ? "near" : "far") : undefined} />
            ))}
          </svg>
          {datasets.map(({ name, kind }) => {
            const { x, y } = shape.places.get(name)!;
            const outcome = outcomes.get(name);
            return (
              <button
                key={name}
                data-dataset={name}
                class={`node ${kind === "invalid" ? "bad" : toneOf(outcome?.status)} ${outcome || captions ? "" : "unrun"} ${found.includes(name) ? "found" : ""} ${related && !related.has(name) ? "far" : ""}`}
                style={{ left: `${x - shape.nodeWidth / 2}px`, top: `${y - height / 2}px`, width: `${shape.nodeWidth}px`, height: `${height}px` }}
                title={`${name}\n${captions?.get(name) ?? brief(outcome)}`}
                tabIndex={name === tabStop ? 0 : -1}
                aria-pressed={onChoose && picked.includes(name)}
                onClick={(e) => onChoose?.(name, e.shiftKey || e.ctrlKey || e.metaKey)}
                onKeyDown={moveByArrows}
              >
                <span class="line">
                  <b><Clipped text={name} /></b>
                  {outcome && <Mark state={outcome.status} />}
                </span>
                <span class="line">
                  <small>{kind}</small>
                  {outcome && outcome.violations > 0 && <span class="tag warn">{plural(outcome.violations, "violation")}</span>}
                </span>
                <span class="brief">{captions?.get(name) ?? brief(outcome)}</span>
              </button>
            );
          })}
        </div>
      </div>
      <div class="zoom segments">
        <button aria-label="Zoom out" onClick={() => zoomBy(0.8)}>−</button>
        <button onClick={() => setZoom(Math.max(smallest, fitting()))}>Fit</button>
        <button aria-label="Zoom in" onClick={() => zoomBy(1.25)}>+</button>
      </div>
    </div>
  );
}
