"""The functions that ran the most instructions, with DuckDB: instruction_profile.py TRACE"""

import sys

import duckdb

import sillage_trace

calls = sillage_trace.open(sys.argv[1]).table("calls")
profile = duckdb.sql(
    "SELECT function, count(*) AS calls, sum(self_instructions) AS instructions "
    "FROM calls GROUP BY function ORDER BY instructions DESC LIMIT 10"
)
print(profile)
