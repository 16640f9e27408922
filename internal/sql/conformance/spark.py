"""Answers the conformance tests' questions from a Spark Connect server.

Each line of standard input is a JSON request, and gets one line of JSON in reply.
"""

import json
import logging
import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import pyspark
from pyspark.errors.exceptions.connect import SparkConnectGrpcException
from pyspark.sql import SparkSession
from pyspark.sql.types import BinaryType

Json = dict[str, Any]


@cache
def session(ansi: bool, zone: str, legacy_time: bool = False) -> SparkSession:
    spark = SparkSession.builder.remote(sys.argv[1]).create()
    spark.client.set_retry_policies([])  # By default it waits ten minutes for a server that has died.
    spark.conf.set("spark.sql.ansi.enabled", ansi)
    spark.conf.set("spark.sql.session.timeZone", zone)
    spark.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY" if legacy_time else "CORRECTED")
    return spark


def answer(spark: SparkSession, question: Json) -> Json:
    phase = "analysis"
    try:
        frame = spark.sql(question["sql"])
        fields = frame.schema.fields
        columns = [[field.name, field.dataType.simpleString()] for field in fields]
        if question["shape"]:
            return {"columns": columns}
        phase = "run"
        # Strings travel as bytes, since Spark's need not be valid UTF-8.
        texts = [
            f"CAST(hex(c{i}) AS BINARY)" if field.dataType == BinaryType() else f"CAST(CAST(c{i} AS STRING) AS BINARY)"
            for i, field in enumerate(fields)
        ]
        rows = frame.toDF(*(f"c{i}" for i in range(len(fields)))).selectExpr(*texts).collect()
    except SparkConnectGrpcException as error:
        if "UNAVAILABLE" in str(error.getGrpcStatusCode()):
            raise
        return {"phase": phase, "class": error.getCondition() or type(error).__name__}
    cells = [[None if cell is None else bytes(cell).decode(errors="replace") for cell in row] for row in rows]
    return {"columns": columns, "rows": cells}


@cache
def catalyst() -> zipfile.ZipFile:
    return zipfile.ZipFile(next((Path(pyspark.__file__).parent / "jars").glob("spark-catalyst_*.jar")))


def family(class_name: str) -> str:
    """Reads a function's group from the annotation on its class, since SQL does not show it."""
    for suffix in (".class", "$.class"):
        entry = zipfile.Path(catalyst(), class_name.replace(".", "/") + suffix)
        if entry.exists() and (found := re.search(rb"\x01\x00[\x00-\x1f]([a-z]+)_funcs", entry.read_bytes())):
            return found[1].decode()
    return ""


def describe(spark: SparkSession, name: str) -> Json:
    text = "\n".join(row[0] for row in spark.sql(f"DESCRIBE FUNCTION EXTENDED `{name}`").collect())
    class_name = re.search(r"^Class: (.*)$", text, re.MULTILINE)
    return {"name": name, "family": family(class_name[1]) if class_name else "", "text": text}


def reply(pool: ThreadPoolExecutor, request: Json) -> list[Json]:
    if "questions" in request:
        questions = request["questions"]
        return list(pool.map(answer, [session(q["ansi"], q["zone"], "legacyTime" in q) for q in questions], questions))
    spark = session(True, "UTC")
    names = [row[0] for row in spark.sql("SHOW SYSTEM FUNCTIONS").collect()]
    return list(pool.map(lambda name: describe(spark, name), names))


def main() -> None:
    logging.disable()  # The client logs every failed query with its stack.
    with ThreadPoolExecutor(3) as pool:
        for line in sys.stdin:
            print(json.dumps(reply(pool, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
