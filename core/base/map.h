/* The hash map: keys are bytes, and a walk meets the entries in the order they were added. */
#ifndef CORE_BASE_MAP_H
#define CORE_BASE_MAP_H

#include "core/base/text.h"

struct map_entry {
    struct text key; /* Borrowed: it must outlive the entry. */
    union {
        void *value;
        int64_t number;
    };
    uint32_t hash;
    bool removed;
};

/* A zeroed map grows on the heap and needs map_free(); with `arena` set, it grows there. */
struct map {
    size_t count;
    struct arena *arena;
    struct map_entry *entries; /* `used` of them, removed ones included. */
    uint32_t *slots;           /* 2 * `capacity`, each of which leads to an entry or is zero. */
    size_t used, capacity;
};

/* A pointer to an entry is valid until the next one is added. */
struct map_entry *map_find(const struct map *map, struct text key);
void *map_get(const struct map *map, struct text key); /* The value, or null. */
/* Finds the entry or adds a zeroed one. A new key is copied to `keys`, unless that is null. */
struct map_entry *map_add(struct map *map, struct text key, struct arena *keys);
bool map_remove(struct map *map, struct text key); /* Safe during a walk. */
void map_clear(struct map *map);
void map_free(struct map *map);

struct map_entry *map_next(const struct map *map, const struct map_entry *previous);
#define map_each(entry, map)                                                                       \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

/* Quick, and not for adversaries. No output may depend on it. */
uint64_t hash_bytes(struct text bytes);

#endif
