#include "backends/directory.h"

struct directory_entry *directory_entry(struct directory *directory,
                                        const struct collection *collection)
{
    struct directory_entry **latest = &directory->latest[collection->kind];
    if (*latest && collection_equal(&(*latest)->collection, collection)) return *latest;

    char letters[COLLECTION_NAME_BYTES];
    struct text name = collection_name(collection, letters);
    struct directory_entry *entry = map_get(&directory->entries, name);
    if (!entry) {
        entry = arena_new(&directory->arena, struct directory_entry);
        entry->collection = *collection;
        entry->number = (int64_t)directory->entries.count + 1;
        memcpy(entry->name, name.data, name.size);
        map_add(&directory->entries, name, &directory->arena)->value = entry;
    }
    return *latest = entry;
}

void directory_set_exists(struct directory *directory, struct directory_entry *entry, bool exists)
{
    if (exists)
        map_add(&directory->existing, text_of(entry->name), NULL)->value = entry;
    else
        map_remove(&directory->existing, text_of(entry->name));
    entry->exists = exists;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct directory_entry *const *)a)->name,
                  (*(struct directory_entry *const *)b)->name);
}

void directory_list(const struct directory *directory, struct arena *arena,
                    struct collections *found)
{
    VECTOR(struct directory_entry *) existing = {.arena = arena};
    vector_reserve(&existing, directory->existing.count);
    map_each (slot, &directory->existing) vector_push(&existing, slot->value);
    vector_sort(&existing, compare_names);

    found->count = existing.count;
    found->items = arena_alloc(arena, existing.count * sizeof *found->items);
    for (size_t i = 0; i < existing.count; i++) found->items[i] = existing.items[i]->collection;
}

enum status directory_check_writes(struct directory *directory,
                                   const struct transaction *transaction, struct error *error)
{
    vector_each (write, &transaction->writes) {
        const struct directory_entry *entry = directory_entry(directory, &write->collection);
        if (!entry->exists)
            return error_set(error, STATUS_FAILED, "there is no collection %s to write to",
                             entry->name);
    }
    return STATUS_OK;
}

void directory_clear(struct directory *directory)
{
    map_clear(&directory->entries);
    map_clear(&directory->existing);
    arena_reset(&directory->arena);
    memset(directory->latest, 0, sizeof directory->latest);
}

void directory_free(struct directory *directory)
{
    map_free(&directory->entries);
    map_free(&directory->existing);
    arena_free(&directory->arena);
}
