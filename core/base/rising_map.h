/* A set of items, found by their keys, for keys that often come in rising order, as the ids of rows
 * do. A key above all earlier ones is new, so items are hashed only once another key is sought. */
#ifndef CORE_BASE_RISING_MAP_H
#define CORE_BASE_RISING_MAP_H

#include "core/base/map.h"
#include "core/base/vector.h"

/* A zeroed one is empty. It grows on the heap and needs rising_map_free(), which empties it. */
struct rising_map {
    struct map map;
    VECTOR(void *) unhashed;
    struct text highest;
};

/* Gives an item's key, which must live as long as the map. */
typedef struct text item_key_function(const void *item);

/* The item, or null. */
void *rising_map_get(struct rising_map *map, struct text key, item_key_function *key_of);
/* No item may have this one's key yet. */
void rising_map_add(struct rising_map *map, void *item, item_key_function *key_of);
void rising_map_free(struct rising_map *map);

#endif
