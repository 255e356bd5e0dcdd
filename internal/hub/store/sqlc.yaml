version: "2"
sql:
  - engine: sqlite
    schema: migrations
    queries: queries
    gen:
      go: {package: sqlgen, out: sqlgen, omit_unused_structs: true, query_parameter_limit: 4}
