import { useState } from "preact/hooks";
import { count, plural } from "./format";
import type { Result } from "./types";
import { Empty } from "./widgets";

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
              <th class={align[i]} title={`${column.name}\n${column.type}`}>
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
