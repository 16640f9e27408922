import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Loaded, useTicks } from "./api";
import { count, plural, relative, sentence } from "./format";
import type { Fault, Result } from "./types";

type Children = { children?: ComponentChildren };

// Each state has a shape as well as a colour.
const marks: Record<string, [tone: string, path: string]> = {
  COMPLETED: ["good", "M5 8.200l2.200 2.200 3.800-4.400"],
  FAILED: ["bad", "M5.600 5.600l4.800 4.800m0-4.800l-4.800 4.800"],
  INVALID: ["bad", "M8 4.800v3.600m0 2.600v.1"],
  RUNNING: ["busy", "M8 1.500a6.500 6.500 0 0 1 6.500 6.500"],
  CANCELED: ["warn", "M6.300 6.300h3.400v3.400h-3.400z"],
  SKIPPED: ["idle", "M5.200 8h5.600"],
};
const likeness: Record<string, string> = {
  STARTING: "RUNNING", DONE: "COMPLETED", DRAINED: "COMPLETED",
  STOPPED: "CANCELED", CANCELLED: "CANCELED", INTERRUPTED: "CANCELED", EXCLUDED: "SKIPPED",
};

export const toneOf = (state = "") => marks[likeness[state] ?? state]?.[0] ?? "idle";

export function Mark({ state = "" }: { state?: string }) {
  return (
    <svg class={`mark ${toneOf(state)}`} viewBox="0 0 16 16" role="img" aria-label={state.toLowerCase() || "not run"}>
      <circle cx="8" cy="8" r="6.500" />
      <path d={marks[likeness[state] ?? state]?.[1]} />
    </svg>
  );
}

export function Status({ state }: { state: string }) {
  return (
    <span class="status">
      <Mark state={state} />
      {sentence(state.toLowerCase())}
    </span>
  );
}

export function When({ time }: { time: string }) {
  useTicks(30_000);
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {relative(time)}
    </time>
  );
}

/** Prose shows a message's `quoted` names as code. */
export function Prose({ text }: { text: string }) {
  return <>{text.split(/`([^`]*)`/).map((part, i) => (i % 2 ? <code>{part}</code> : part))}</>;
}

export function Faults({ faults, tone = "bad" }: { faults?: Fault[]; tone?: string }) {
  if (!faults?.length) return null;
  return (
    <div class="faults" role="alert">
      {faults.map((fault) => {
        const [first, ...rest] = fault.rendered.trimEnd().split("\n");
        return (
          <div class={`fault ${tone}`}>
            <p>
              <Prose text={first.replace(/(^|: )error: /, "$1")} />
            </p>
            {rest.length > 0 && <pre tabIndex={0}>{rest.join("\n")}</pre>}
          </div>
        );
      })}
    </div>
  );
}

export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: (data: T) => ComponentChildren }) {
  if (loaded.faults) return <Faults faults={loaded.faults} />;
  return <>{loaded.data ? children(loaded.data) : <p class="empty loading">Loading…</p>}</>;
}

export const Empty = ({ children }: Children) => <p class="empty">{children}</p>;

export function Choice<T extends string>(props: { label: string; options: readonly T[]; value: T; onChange: (value: T) => void; look?: string }) {
  return (
    <div class={props.look ?? "segments"} role="group" aria-label={props.label}>
      {props.options.map((option) => (
        <button type="button" aria-pressed={option === props.value} onClick={() => props.onChange(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}

export function Search({ label, value, onInput }: { label: string; value: string; onInput: (text: string) => void }) {
  return <input type="search" aria-label={label} placeholder={label} value={value} onInput={(e) => onInput(e.currentTarget.value)} />;
}

export function Field(props: { label: string; value: unknown; onInput: (text: string) => void; placeholder?: string; help?: string; required?: boolean }) {
  return (
    <label class="field">
      <span>{props.label}</span>
      <input
        value={String(props.value ?? "")}
        placeholder={props.placeholder}
        required={props.required}
        spellcheck={false}
        onInput={(e) => props.onInput(e.currentTarget.value)}
      />
      {props.help && <small>{props.help}</small>}
    </label>
  );
}

export function Check({ checked, onChange, children }: Children & { checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <label class="check">
      <input type="checkbox" checked={checked} onChange={(e) => onChange(e.currentTarget.checked)} />
      {children}
    </label>
  );
}

/** Rows edits a list of short records, such as keys and their values. */
export function Rows(props: { noun: string; columns: string[]; choices?: Record<string, string[]>; rows: string[][]; onChange: (rows: string[][]) => void }) {
  const { noun, columns, choices = {}, rows, onChange } = props;
  return (
    <div class="rows">
      {Object.entries(choices).map(([column, options]) => (
        <datalist id={`${noun}-${column}`}>{options.map((option) => <option value={option} />)}</datalist>
      ))}
      {rows.map((row, i) => (
        <div class="line">
          {columns.map((column, k) => (
            <input
              aria-label={`${column} ${i + 1}`}
              placeholder={column}
              value={row[k]}
              list={choices[column] && `${noun}-${column}`}
              spellcheck={false}
              onInput={(e) => onChange(rows.with(i, row.with(k, e.currentTarget.value)))}
            />
          ))}
          <button type="button" class="quiet" aria-label={`Remove ${noun} ${i + 1}`} onClick={() => onChange(rows.toSpliced(i, 1))}>
            ✕
          </button>
        </div>
      ))}
      <button type="button" class="quiet" onClick={() => onChange([...rows, columns.map(() => "")])}>
        + Add {noun}
      </button>
    </div>
  );
}

export function Dialog({ title, onClose, children }: Children & { title: string; onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

export function Facts({ facts }: { facts: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

const rowsAtOnce = 200;
const isNumeric = (type: string) => /^(tinyint|smallint|int|bigint|float|double|decimal|numeric)/i.test(type);

export function Grid({ result }: { result: Result }) {
  const [shown, setShown] = useState(rowsAtOnce);
  const align = result.columns.map((column) => (isNumeric(column.type) ? "number" : undefined));
  return (
    <div class="grid" tabIndex={0} role="region" aria-label="Rows">
      <table>
        <thead>
          <tr>
            {result.columns.map((column, i) => (
              <th class={align[i]} title={column.type}>
                {column.name}
                <small>{column.type}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {result.rows.slice(0, shown).map((row) => (
            <tr>
              {row.map((cell, i) => (
                <td class={align[i]} title={cell && cell.length > 40 ? cell : undefined}>
                  {cell ?? <i class="null">NULL</i>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {result.rows.length === 0 && <Empty>No rows.</Empty>}
      {shown < result.rows.length && (
        <button class="quiet" onClick={() => setShown(shown * 3)}>
          Show more ({count(shown)} of {count(result.rows.length)})
        </button>
      )}
    </div>
  );
}

export const rowCount = (result: Result) => (result.truncated ? "First " : "") + plural(result.rows.length, "row");
