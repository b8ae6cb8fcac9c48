#include "backends/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/sqlite/methods.h"

struct sqlite_driver {
    struct driver driver;
    struct buffer path;
};

static const struct backend_methods backend_methods = {
    sqlite_get, sqlite_scan, sqlite_sum, sqlite_apply, sqlite_create, sqlite_drop, sqlite_list,
};

static enum status refuse_existing(const char *path, struct error *error)
{
    return error_set(error, STATUS_BAD_INPUT,
                     "%s exists, and is never overwritten: remove it or choose another name", path);
}

/* SQLite would take FILE-journal and FILE-wal for its own leftovers, and delete them. */
static enum status check_companions(const char *path, struct error *error)
{
    static const char *const suffixes[] = {"-journal", "-wal"};
    struct arena arena = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(suffixes) && status == STATUS_OK; i++) {
        const char *companion = text_format(&arena, "%s%s", path, suffixes[i]).data;
        struct stat facts;
        if (lstat(companion, &facts) == 0) status = refuse_existing(companion, error);
    }
    arena_free(&arena);
    return status;
}

static enum status create_file(const char *path, struct error *error)
{
    enum status status = check_companions(path, error);
    if (status != STATUS_OK) return status;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) {
        close(file);
        return STATUS_OK;
    }
    if (errno == EEXIST) return refuse_existing(path, error);
    bool bad_name = errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == ENAMETOOLONG;
    return error_set(error, bad_name ? STATUS_BAD_INPUT : STATUS_ENVIRONMENT,
                     "cannot create %s: %s", path, strerror(errno));
}

static enum status dispose(struct backend *backend, bool keep_data, struct error *error)
{
    (void)error;
    struct database *database = (struct database *)backend;
    database_close(database);
    if (database->path && !keep_data) unlink(database->path);
    free(database->path);
    free(database);
    return STATUS_OK;
}

static enum status make(struct driver *self, size_t number, struct backend **backend,
                        struct buffer *place, struct error *error)
{
    struct buffer path = {0};
    if (self->keeps) {
        buffer_append(place, buffer_text(&((struct sqlite_driver *)self)->path));
        if (number > 1) buffer_format(place, ".%zu", number);
        const char *name = buffer_text(place).data;
        enum status status = create_file(name, error);
        if (status != STATUS_OK) return status;
        /* The "./" stops SQLite from reading ":memory:" or "file:x" as a special name. */
        buffer_format(&path, "%s%s", name[0] == '/' ? "" : "./", name);
        buffer_text(&path);
    }
    struct database *database = heap_new(struct database);
    database->backend.methods = &backend_methods;
    database->path = path.data;
    enum status status = database_open(database, error);
    if (status == STATUS_OK)
        *backend = &database->backend;
    else
        dispose(&database->backend, false, error);
    return status;
}

static bool empty(struct backend *backend) { return database_empty((struct database *)backend); }

static void close_driver(struct driver *self)
{
    buffer_free(&((struct sqlite_driver *)self)->path);
    free(self);
}

struct driver *sqlite_driver_open(const char *path)
{
    static const struct driver_methods methods = {make, empty, dispose, close_driver};
    /* Counting allocations under a lock takes over a quarter of SQLite's time. The call does
     * nothing once SQLite has been initialized. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    struct sqlite_driver *self = heap_new(struct sqlite_driver);
    self->driver = (struct driver){&methods, .keeps = path != NULL};
    if (path) buffer_string(&self->path, path);
    return &self->driver;
}
