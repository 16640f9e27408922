import { useEffect, useRef } from "preact/hooks";
import { Dialog } from "./widgets";

/** useKeys acts on single keys, unless they are being typed into something or a dialog is open. */
export function useKeys(actions: Record<string, () => void>) {
  const latest = useRef(actions);
  latest.current = actions;
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const typing = (event.target as Element).closest("input:not([type=checkbox]), select, [contenteditable]");
      const act = latest.current[event.key];
      if (!act || typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      act();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}

const datasetElements = () => [...document.querySelectorAll<HTMLElement>("[data-dataset]")];

/** elementOf finds a dataset in the graph, the map or the list. */
export const elementOf = (name?: string | null) => datasetElements().find((element) => element.dataset.dataset === name);

const directions: Record<string, [number, number]> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** moveByArrows gives the focus to the nearest dataset in an arrow's direction, and prefers one in the same column. */
export function moveByArrows(event: KeyboardEvent) {
  if (!directions[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [dx, dy] = directions[event.key];
  const from = (event.target as Element).getBoundingClientRect();
  const ahead = datasetElements()
    .map((element) => ({ element, box: element.getBoundingClientRect() }))
    .map(({ element, box }) => ({ element, x: box.x - from.x, y: box.y - from.y }))
    .filter(({ x, y }) => x * dx + y * dy > 1);
  const distance = ({ x, y }: { x: number; y: number }) => Math.abs(x) * (dx ? 1 : 20) + Math.abs(y);
  ahead.sort((a, b) => distance(a) - distance(b))[0]?.element.focus();
}

const help: [string[], string][] = [
  [["/"], "Go to the filter. Enter there opens the first dataset that matches."],
  [["1", "2", "3", "4"], "Go to the graph, the SQL editor, the jobs or the settings."],
  [["0"], "Go to the list of pipelines."],
  [["←", "↑", "↓", "→"], "Move between datasets."],
  [["Enter", "Esc"], "Open a dataset, and close it."],
  [["Shift Enter"], "Add a dataset to the selection, as a click with Shift does."],
  [["Ctrl Enter"], "Run the query. On a Mac it is ⌘ Enter."],
  [["Ctrl Space", "Tab"], "Offer a completion, and take it."],
];

export function KeyHelp({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keys" onClose={onClose}>
      <table class="list dense flush">
        <tbody>
          {help.map(([keys, does]) => (
            <tr>
              <td>{keys.map((key) => <kbd>{key}</kbd>)}</td>
              <td class="wrap">{does}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <div class="line actions">
        <button onClick={onClose}>Close</button>
      </div>
    </Dialog>
  );
}
