#include "core/base/rising_map.h"

/* Shorter keys come first, so that 10 is above 9. */
static bool is_above(struct text key, struct text other)
{
    return key.size == other.size ? text_compare(key, other) > 0 : key.size > other.size;
}

void *rising_map_get(struct rising_map *map, struct text key, item_key_function *key_of)
{
    if (is_above(key, map->highest)) return NULL;
    vector_each (item, &map->unhashed) map_add(&map->map, key_of(*item), NULL)->value = *item;
    map->unhashed.count = 0;
    return map_get(&map->map, key);
}

void rising_map_add(struct rising_map *map, void *item, item_key_function *key_of)
{
    vector_push(&map->unhashed, item);
    struct text key = key_of(item);
    if (is_above(key, map->highest)) map->highest = key;
}

void rising_map_free(struct rising_map *map)
{
    map_free(&map->map);
    vector_free(&map->unhashed);
    map->highest = (struct text){0};
}
