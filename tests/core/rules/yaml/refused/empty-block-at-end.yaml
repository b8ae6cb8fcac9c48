config:
  edition: 3
streams:
  a:
    query: |
    