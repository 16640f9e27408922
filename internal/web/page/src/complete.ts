import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import type { CatalogEntry, FunctionDoc } from "./types";

export const identifier = (name: string) => (/^[a-z_]\w*$/i.test(name) ? name : "`" + name.replaceAll("`", "``") + "`");

/** completions offers tables after FROM and JOIN. Elsewhere it offers functions, and the columns of the tables that the query names. */
export function completions(catalog: CatalogEntry[], functions: FunctionDoc[]): CompletionSource {
  const tables = catalog.map((entry): Completion => ({ label: entry.name, detail: entry.kind, boost: 2 }));
  const calls = functions.map((f): Completion => ({ label: f.name, detail: `(${f.usage ?? "…"})`, info: f.doc, boost: -1 }));
  return (context) => {
    const table = context.matchBefore(/\b(from|join|table)\s+[\w.`-]*/i);
    if (table) return { from: table.from + table.text.search(/\S*$/), options: tables, validFor: /^[\w.`-]*$/ };
    const word = context.matchBefore(/\w*/)!;
    const qualified = context.matchBefore(/[a-z_`]\w*\.\w*/i);
    if (!word.text && !qualified && !context.explicit) return null;
    const text = context.state.doc.toString().toLowerCase().replaceAll("`", "");
    const columns = catalog
      .filter((entry) => text.includes(entry.name.toLowerCase().replaceAll("`", "")))
      .flatMap((entry) => entry.columns)
      .map((column): Completion => ({ label: column.name, apply: identifier(column.name), detail: column.type, info: column.comment, boost: 3 }));
    return { from: word.from, options: qualified ? columns : [...columns, ...calls], validFor: /^\w*$/ };
  };
}
