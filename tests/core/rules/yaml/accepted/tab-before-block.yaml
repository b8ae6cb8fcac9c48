config:
  edition: 3
streams:
  a:
    queries:
      -	|
        SELECT * FROM t
