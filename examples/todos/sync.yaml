config: {edition: 3, storage_version: 4}
streams:
  mine:
    auto_subscribe: true
    query: SELECT * FROM todos WHERE owner = auth.user_id()
  shared:
    auto_subscribe: true
    with:
      my_lists: SELECT list_id FROM members WHERE user_id = auth.user_id()
    query: SELECT * FROM todos WHERE list_id IN my_lists AND private = false
