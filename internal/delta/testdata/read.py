"""Reads Delta tables with delta-rs: a JSON list of requests on standard input, a list of answers on standard output."""

import json
import operator
import os
import sys
from typing import TypedDict

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, QueryBuilder

Row = dict[str, object]


class Request(TypedDict):
    Table: str
    Ask: str


def query(table: DeltaTable, sql: str) -> list[Row]:
    rows: list[Row] = pa.table(QueryBuilder().register("t", table).execute(sql).read_all()).to_pylist()
    return rows


def changes(table: DeltaTable) -> list[Row]:
    feed = pa.table(table.load_cdf(starting_version=0).read_all()).select(["_commit_version", "_change_type", "id"])
    return sorted(feed.to_pylist(), key=lambda row: tuple(row.values()))


def wrongly_pruned(table: DeltaTable) -> list[Row]:
    """Tries every comparison with every stored value, and returns those that skipping files gets wrong."""
    dataset = table.to_pyarrow_dataset()
    rows = dataset.to_table()
    filters = [test for name in rows.column_names for test in (pc.field(name).is_null(), pc.field(name).is_valid())]
    filters += [
        compare(pc.field(name), value)
        for name in rows.column_names
        for value in rows[name].drop_null()
        if value.as_py() == value.as_py()  # Arrow misjudges a comparison with NaN against any bounds.
        for compare in (operator.eq, operator.lt, operator.le, operator.gt, operator.ge)
    ]
    return [{"filter": str(f)} for f in filters if dataset.to_table(filter=f).num_rows != rows.filter(f).num_rows]


def files_for_id_0(table: DeltaTable) -> list[Row]:
    """Counts the files that the log's statistics leave to be read."""
    dataset = table.to_pyarrow_dataset()
    return [{"kept": len(list(dataset.get_fragments(pc.field("id") == 0))), "of": len(list(dataset.get_fragments()))}]


def answer(request: Request) -> list[Row]:
    table = DeltaTable(request["Table"])
    if request["Ask"] == "changes":
        return changes(table)
    if request["Ask"] == "wrongly pruned":
        return wrongly_pruned(table)
    if request["Ask"] == "files for id 0":
        return files_for_id_0(table)
    return query(table, request["Ask"])


requests: list[Request] = json.load(sys.stdin)
answers = [json.dumps(answer(r), default=str, ensure_ascii=False, separators=(",", ":")) for r in requests]
print(json.dumps(answers), flush=True)
os._exit(0)  # Arrow's threads can abort an interpreter that shuts down in order.
