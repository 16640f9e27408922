"""Writes tables with delta-rs under the folder given as an argument."""

import datetime
import decimal
import json
import os
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

CHECKPOINT = "00000000000000000002.checkpoint"


def write_classic(folder: Path) -> None:
    """Leaves ids 1 and 3 in a checkpoint, with no log before it, and adds id 4 after it."""

    def append(row_id: int, city: str | None) -> None:
        rows = pa.table({
            "id": [row_id],
            "the city": pa.array([city], pa.string()),
            "day": [datetime.date(1970, 1, 1 + row_id)],
            "price": pa.array([decimal.Decimal("1.50")], pa.decimal128(9, 2)),
            "at": [datetime.datetime(1970, 1, 1, microsecond=1500)],
            "tags": [[{"k": "v"}]],
        })
        write_deltalake(folder, rows, mode="append", partition_by=["the city", "day"], description="cities")

    append(1, "São Paulo/50% +")
    append(2, "Oslo")
    write_deltalake(folder, replacement(folder), mode="overwrite", predicate="id >= 2")
    DeltaTable(folder).create_checkpoint()
    append(4, "Lima")
    for version in range(2):
        (folder / "_delta_log" / f"{version:020}.json").unlink()


def replacement(folder: Path) -> pa.Table:
    """Returns row 2 as row 3, in no city."""
    row = DeltaTable(folder).to_pyarrow_table(filters=[("id", "=", 2)])
    return pa.Table.from_pylist([{**row.to_pylist()[0], "id": 3, "the city": None}], row.schema)


def without_checkpoint(source: Path, name: str) -> tuple[Path, pa.Table]:
    """Copies a table but for its checkpoint. Returns the copy's log and that checkpoint's rows."""
    log = shutil.copytree(source, source.with_name(name)) / "_delta_log"
    rows = pq.read_table(log / f"{CHECKPOINT}.parquet")
    (log / f"{CHECKPOINT}.parquet").unlink()
    return log, rows


def split_in_parts(source: Path) -> None:
    log, rows = without_checkpoint(source, "parts")
    for part, half in enumerate([rows.slice(0, 2), rows.slice(2)], start=1):
        name = f"{CHECKPOINT}.{part:010}.{2:010}.parquet"
        pq.write_table(half, log / name, row_group_size=1, use_compliant_nested_type=False)
    pq.write_table(rows.slice(0, 1), log / f"{CHECKPOINT}.{1:010}.{3:010}.parquet")  # Never finished.


def rewrite_as_v2(source: Path) -> None:
    log, rows = without_checkpoint(source, "v2")
    (log / "_sidecars").mkdir()
    files = rows.filter(pc.field("add").is_valid() | pc.field("remove").is_valid())
    pq.write_table(files.select(["add", "remove"]), log / "_sidecars" / "a b.parquet")
    features = ["timestampNtz", "v2Checkpoint"]
    actions = [
        {"checkpointMetadata": {"version": 2}},
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}},
        {"metaData": rows["metaData"].drop_null()[0].as_py(maps_as_pydicts="strict")},
        {"sidecar": {"path": "a%20b.parquet", "sizeInBytes": 1, "modificationTime": 1}},
    ]
    (log / f"{CHECKPOINT}.80a083e8-7026-4e79-81be-64bd76c43a11.json").write_text("\n".join(map(json.dumps, actions)))


classic = Path(sys.argv[1]) / "classic"
write_classic(classic)
split_in_parts(classic)
rewrite_as_v2(classic)
os._exit(0)  # Arrow's threads can abort an interpreter that shuts down in order.
