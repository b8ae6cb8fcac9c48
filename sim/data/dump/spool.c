/* The file is a series of runs. A run holds documents of one shelf and then their index: the
 * documents' locations, followed by the location of that shelf's previous index. */
#include "sim/data/dump/spool.h"

#include "core/base/number.h"

enum { USUAL_STAGING_BYTES = 16 << 20, READ_BYTES = 1 << 20 };

static enum status write_run(struct spool *spool, struct shelf *shelf, struct error *error)
{
    struct spooled *places = spool->places.items;
    enum status status = STATUS_OK;
    for (uint32_t at = shelf->first_staged; at && status == STATUS_OK;) {
        struct spooled *place = &places[at - 1];
        const char *document = spool->bytes.data + place->offset;
        place->offset = spill_size(&spool->file);
        status = spill_append(&spool->file, document, place->size, error);
        at = place->next_staged;
    }
    int64_t index = spill_size(&spool->file);
    for (uint32_t at = shelf->first_staged; at && status == STATUS_OK;
         at = places[at - 1].next_staged)
        status = spill_append(&spool->file, &places[at - 1], sizeof *places, error);
    if (status == STATUS_OK)
        status = spill_append(&spool->file, &shelf->last_index, sizeof shelf->last_index, error);
    shelf->last_index =
        (struct spooled){.offset = index, .size = (uint32_t)(spill_size(&spool->file) - index)};
    shelf->first_staged = shelf->last_staged = 0;
    return status;
}

static enum status write_staged(struct spool *spool, struct error *error)
{
    enum status status = STATUS_OK;
    vector_each (shelf, &spool->staged)
        if (status == STATUS_OK) status = write_run(spool, *shelf, error);
    spool->staged.count = spool->places.count = spool->bytes.size = 0;
    return status;
}

enum status spool_add(struct spool *spool, struct shelf *shelf, int64_t op, struct text document,
                      struct error *error)
{
    vector_push(&spool->places,
                (struct spooled){op, (int64_t)spool->bytes.size, (uint32_t)document.size, 0});
    buffer_append(&spool->bytes, document);
    shelf->bytes += (int64_t)document.size;

    uint32_t added = (uint32_t)spool->places.count;
    if (shelf->last_staged) {
        spool->places.items[shelf->last_staged - 1].next_staged = added;
    } else {
        shelf->first_staged = added;
        vector_push(&spool->staged, shelf);
    }
    shelf->last_staged = added;

    size_t limit = spool->staging_bytes ? spool->staging_bytes : USUAL_STAGING_BYTES;
    return spool->bytes.size >= limit ? write_staged(spool, error) : STATUS_OK;
}

static int compare_places(const void *a, const void *b)
{
    const struct spooled *first = a, *second = b;
    int order = compare_i64(first->op, second->op);
    return order ? order : compare_i64(first->offset, second->offset);
}

static void reverse(struct spooled *places, size_t count)
{
    for (size_t low = 0; low < count / 2; low++) {
        struct spooled swapped = places[low];
        places[low] = places[count - 1 - low];
        places[count - 1 - low] = swapped;
    }
}

/* Skips the sort if the documents are in order, as is usual: qsort() would double the memory. */
static void sort_places(struct spool *spool)
{
    for (size_t i = 1; i < spool->places.count; i++) {
        if (compare_places(&spool->places.items[i - 1], &spool->places.items[i]) < 0) continue;
        vector_sort(&spool->places, compare_places);
        return;
    }
}

enum status spool_rewind(struct spool *spool, const struct shelf *shelf, struct error *error)
{
    enum status status = write_staged(spool, error);
    spool->places.count = spool->next = spool->loaded = 0;
    for (struct spooled index = shelf->last_index; index.size && status == STATUS_OK;) {
        size_t count = index.size / sizeof index - 1;
        vector_reserve(&spool->places, count + 1);
        struct spooled *run = spool->places.items + spool->places.count;
        status = spill_read(&spool->file, index.offset, run, index.size, error);
        if (status != STATUS_OK) return status;
        reverse(run, count);
        spool->places.count += count;
        index = run[count];
    }
    reverse(spool->places.items, spool->places.count);
    sort_places(spool);
    return status;
}

/* Reads the next document, and with it those that follow it both in order and in the file. */
static enum status load(struct spool *spool, struct error *error)
{
    spool->loaded_offset = spool->places.items[spool->next].offset;
    size_t size = 0;
    for (; spool->loaded < spool->places.count && size < READ_BYTES; spool->loaded++) {
        const struct spooled *place = &spool->places.items[spool->loaded];
        if (place->offset != spool->loaded_offset + (int64_t)size) break;
        size += place->size;
    }
    spool->bytes.size = 0;
    return spill_read(&spool->file, spool->loaded_offset, buffer_extend(&spool->bytes, size), size,
                      error);
}

enum status spool_next(struct spool *spool, struct text *document, struct error *error)
{
    *document = (struct text){0};
    if (spool->next == spool->places.count) return STATUS_OK;
    enum status status = spool->next == spool->loaded ? load(spool, error) : STATUS_OK;
    if (status != STATUS_OK) return status;

    const struct spooled *place = &spool->places.items[spool->next++];
    *document =
        (struct text){spool->bytes.data + (place->offset - spool->loaded_offset), place->size};
    return STATUS_OK;
}

void spool_close(struct spool *spool)
{
    spill_close(&spool->file);
    buffer_free(&spool->bytes);
    vector_free(&spool->places);
    vector_free(&spool->staged);
}
