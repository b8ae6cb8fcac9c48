#include "backends/storage.h"

#include "backends/driver.h"
#include "backends/mongodb/connection.h"
#include "core/base/passwords.h"

struct storage {
    struct driver *driver;
    VECTOR(struct backend *) idle; /* All are empty. */
    VECTOR(struct backend *) lent;
    bool is_abandoned;           /* The backends that are lent may have been left in mid-call. */
    VECTOR(const char *) places; /* The file or database name of each backend made. */
    size_t acquired;
    struct error leftover; /* Why a database could not be dropped. */
    struct arena arena;
};

static enum status open_driver(const char *spec, bool keep, struct driver **driver,
                               struct error *error)
{
    if (mongodb_is_uri(spec)) return mongodb_driver_open(spec, keep, driver, error);

    const struct text file_prefix = TEXT("sqlite:");
    bool has_file = text_starts_with(text_of(spec), file_prefix) && spec[file_prefix.size];
    if (has_file || strcmp(spec, "sqlite") == 0) {
        *driver = sqlite_driver_open(has_file ? spec + file_prefix.size : NULL);
        return STATUS_OK;
    }
    struct buffer shown = {0};
    storage_spec_redact(&shown, spec);
    error_set(error, STATUS_BAD_INPUT,
              "unknown backend '%s': give sqlite, sqlite:FILE or a mongodb:// URI",
              buffer_text(&shown).data);
    buffer_free(&shown);
    return STATUS_BAD_INPUT;
}

static enum status make_backend(struct storage *storage, struct error *error)
{
    struct driver *driver = storage->driver;
    struct backend *backend = NULL;
    struct buffer place = {.arena = &storage->arena};
    enum status status =
        driver->methods->make(driver, storage->places.count + 1, &backend, &place, error);
    if (status != STATUS_OK) return status;
    vector_push(&storage->places, buffer_text(&place).data);
    vector_push(&storage->idle, backend);
    return STATUS_OK;
}

enum status storage_open(const char *spec, bool keep, struct storage **storage, struct error *error)
{
    *storage = NULL;
    struct driver *driver = NULL;
    enum status status = open_driver(spec, keep, &driver, error);
    if (status != STATUS_OK) return status;

    struct storage *opened = heap_new(struct storage);
    opened->driver = driver;
    /* Make the first backend now, so that a bad file name is reported before anything runs. */
    status = make_backend(opened, error);
    if (status == STATUS_OK)
        *storage = opened;
    else
        storage_close(opened);
    return status;
}

enum status storage_clean_up(struct storage *storage, struct error *error)
{
    while (storage->is_abandoned && storage->lent.count)
        storage_release(storage, *vector_last(&storage->lent));
    while (storage->idle.count)
        storage->driver->methods->dispose(storage->idle.items[--storage->idle.count], false,
                                          &storage->leftover);
    if (storage->leftover.status != STATUS_OK) *error = storage->leftover;
    return storage->leftover.status;
}

void storage_close(struct storage *storage)
{
    if (!storage) return;
    struct error ignored;
    storage_clean_up(storage, &ignored);
    storage->driver->methods->close(storage->driver);
    vector_free(&storage->idle);
    vector_free(&storage->lent);
    vector_free(&storage->places);
    arena_free(&storage->arena);
    free(storage);
}

enum status storage_acquire(struct storage *storage, struct backend **backend, struct error *error)
{
    enum status status = storage->idle.count ? STATUS_OK : make_backend(storage, error);
    if (status != STATUS_OK) return status;
    *backend = *vector_last(&storage->idle);
    vector_push(&storage->lent, *backend);
    storage->idle.count--;
    storage->is_abandoned = false;
    storage->acquired++;
    return STATUS_OK;
}

void storage_release(struct storage *storage, struct backend *backend)
{
    const struct driver *driver = storage->driver;
    if (!backend) return;
    size_t index = 0;
    while (storage->lent.items[index] != backend) index++;
    bool is_reused = !driver->keeps && !storage->is_abandoned && driver->methods->empty(backend);
    if (is_reused) vector_push(&storage->idle, backend);
    vector_remove(&storage->lent, index, 1);
    if (!is_reused) driver->methods->dispose(backend, driver->keeps, &storage->leftover);
}

void storage_abandon(struct storage *storage) { storage->is_abandoned = true; }

const char *storage_kept(const struct storage *storage, size_t index)
{
    return storage->driver->keeps && index < storage->acquired ? storage->places.items[index]
                                                               : NULL;
}

bool storage_spec_is_file(const char *spec)
{
    return spec && text_starts_with(text_of(spec), TEXT("sqlite:"));
}

bool storage_spec_is_server(const char *spec)
{
    return spec && !text_starts_with(text_of(spec), TEXT("sqlite"));
}

void storage_spec_redact(struct buffer *out, const char *spec)
{
    if (storage_spec_is_file(spec))
        buffer_string(out, spec);
    else
        passwords_remove(out, spec);
}

void storage_drop_orphans(const char *spec, pid_t child)
{
    if (storage_spec_is_server(spec)) mongodb_drop_orphans(spec, child);
}
