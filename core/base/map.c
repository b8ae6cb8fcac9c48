#include "core/base/map.h"

#include <stdlib.h>

#include "core/base/bson_item.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

uint64_t hash_bytes(struct text bytes)
{
    uint64_t hash = mix(0x243f6a8885a308d3u, bytes.size), last = 0;
    for (size_t at = 0; at + 8 < bytes.size; at += 8) hash = mix(hash, load_u64(bytes.data + at));
    if (bytes.size >= 8)
        last = load_u64(bytes.data + bytes.size - 8); /* It may overlap the word before. */
    else
        for (size_t at = 0; at < bytes.size; at++) last = last << 8 | (uint8_t)bytes.data[at];
    return mix(mix(hash, last), 0);
}

/* A slot that is in use holds an index into `entries`, plus one, in the bits of this mask. The bits
 * above are those of the entry's hash, so that a search seldom fetches an entry in vain. */
static uint32_t mask_of(const struct map *map) { return (uint32_t)(2 * map->capacity - 1); }

static struct map_entry *find(const struct map *map, struct text key, uint32_t hash)
{
    if (map->count == 0) return NULL;
    uint32_t mask = mask_of(map);
    for (uint32_t slot = hash & mask; map->slots[slot]; slot = (slot + 1) & mask) {
        if ((map->slots[slot] ^ hash) & ~mask) continue;
        struct map_entry *entry = &map->entries[(map->slots[slot] & mask) - 1];
        if (entry->hash == hash && !entry->removed && text_equal(entry->key, key)) return entry;
    }
    return NULL;
}

/* A removed entry gives way to one like it, or adding and removing one key would grow its chain. */
static bool is_free_for(const struct map *map, uint32_t slot, uint32_t hash)
{
    uint32_t held = map->slots[slot], mask = mask_of(map);
    return !held || (!((held ^ hash) & ~mask) && map->entries[(held & mask) - 1].removed);
}

/* Gives the place of the next entry, for the caller to fill. */
static struct map_entry *append(struct map *map, uint32_t hash)
{
    uint32_t mask = mask_of(map), slot = hash & mask;
    while (!is_free_for(map, slot, hash)) slot = (slot + 1) & mask;
    map->slots[slot] = (hash & ~mask) | (uint32_t)++map->used;
    return &map->entries[map->used - 1];
}

/* Drops removed entries, and doubles the capacity if at least half of it is still in use. */
static void make_room(struct map *map)
{
    size_t used = map->used;
    if (map->count >= map->capacity / 2) {
        size_t capacity = map->capacity ? 2 * map->capacity : 8;
        REQUIRE(capacity < UINT32_MAX);
        map->entries = memory_grow(map->arena, map->entries, used * sizeof *map->entries,
                                   capacity * sizeof *map->entries);
        map->slots = memory_grow(map->arena, map->slots, 0, 2 * capacity * sizeof *map->slots);
        map->capacity = capacity;
    }
    memset(map->slots, 0, 2 * map->capacity * sizeof *map->slots);
    map->used = 0;
    for (size_t i = 0; i < used; i++)
        if (!map->entries[i].removed) *append(map, map->entries[i].hash) = map->entries[i];
}

struct map_entry *map_find(const struct map *map, struct text key)
{
    return map->count ? find(map, key, (uint32_t)hash_bytes(key)) : NULL;
}

void *map_get(const struct map *map, struct text key)
{
    struct map_entry *entry = map_find(map, key);
    return entry ? entry->value : NULL;
}

struct map_entry *map_add(struct map *map, struct text key, struct arena *keys)
{
    uint32_t hash = (uint32_t)hash_bytes(key);
    struct map_entry *entry = find(map, key, hash);
    if (entry) return entry;
    if (map->used == map->capacity) make_room(map);
    if (keys) key = text_copy(keys, key);
    map->count++;
    entry = append(map, hash);
    *entry = (struct map_entry){.key = {key.data, key.size}, .hash = hash};
    return entry;
}

bool map_remove(struct map *map, struct text key)
{
    struct map_entry *entry = map_find(map, key);
    if (!entry) return false;
    entry->removed = true;
    map->count--;
    return true;
}

void map_clear(struct map *map)
{
    if (map->used) memset(map->slots, 0, 2 * map->capacity * sizeof *map->slots);
    map->count = map->used = 0;
}

void map_free(struct map *map)
{
    if (!map->arena) {
        free(map->entries);
        free(map->slots);
    }
    *map = (struct map){.arena = map->arena};
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
    size_t index = previous ? (size_t)(previous - map->entries) + 1 : 0;
    while (index < map->used && map->entries[index].removed) index++;
    return index < map->used ? &map->entries[index] : NULL;
}
