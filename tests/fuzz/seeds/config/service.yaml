replication:
  connections:
    - type: postgresql
      uri: !env PS_SOURCE_URI
storage: &storage {type: mongodb, default_storage_version: 4}
api: {parameters: {max_buckets_per_connection: 10, max_parameter_query_results: 0x10}}
sync_config:
  content: |
    config: {edition: 3}
    streams:
      s:
        query: SELECT st_astext('01e9030000000000000000f03f00000000000000400000000000000840') FROM t
