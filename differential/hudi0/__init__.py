"""Random histories of Hudi 0.14 and 0.15, which read their own tables. Only `writer` and `steps` need Spark."""
