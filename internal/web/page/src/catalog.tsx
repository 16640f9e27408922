import { useState } from "preact/hooks";
import type { Loaded } from "./api";
import { identifier } from "./complete";
import type { CatalogEntry } from "./types";
import { Await, Empty, Search } from "./widgets";

interface Props {
  loaded: Loaded<CatalogEntry[]>;
  onInsert: (text: string) => void;
}

export function Catalog({ loaded, onInsert }: Props) {
  const [search, setSearch] = useState("");
  const has = (text?: string) => text?.toLowerCase().includes(search.toLowerCase());
  return (
    <aside class="panel catalog" aria-label="Catalog">
      <header>
        <Search label="Search tables and columns" value={search} onInput={setSearch} />
      </header>
      <Await loaded={loaded}>
        {(entries) => {
          const found = entries.filter((entry) => has(entry.name) || has(entry.comment) || entry.columns.some((column) => has(column.name)));
          return (
            <div class="scroll">
              {found.map((entry) => <Entry key={entry.name} entry={entry} revealed={search !== "" && found.length <= 5} onInsert={onInsert} />)}
              {found.length === 0 && <Empty>Nothing matches.</Empty>}
            </div>
          );
        }}
      </Await>
    </aside>
  );
}

function Entry({ entry, revealed, onInsert }: { entry: CatalogEntry; revealed: boolean; onInsert: (text: string) => void }) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? revealed;
  return (
    <div class="entry">
      <button class="fold" aria-expanded={open} title={entry.name} onClick={() => setChosen(!open)}>
        <span>
          <b>{entry.name}</b>
          <small>{entry.kind}</small>
        </span>
      </button>
      {open && (
        <div class="columns">
          {entry.comment && <small>{entry.comment}</small>}
          {entry.columns.map((column) => (
            <button class="line" title={column.comment ?? column.type} onClick={() => onInsert(identifier(column.name))}>
              <span>{column.name}</span>
              <span class="type">{column.type}</span>
            </button>
          ))}
          <div class="line">
            <button class="small" onClick={() => onInsert(entry.name)}>
              Insert name
            </button>
          </div>
        </div>
      )}
    </div>
  );
}
