config:
  edition: 3
streams:
  a:
    query: 'SELECT *
	
      FROM t'
