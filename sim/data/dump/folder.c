/* Chooses which of a folder's files to read. Files that are named for a collection come first. Any
 * other file is read for its content, unless that is a copy of what another file holds. */
#include <ctype.h>
#include <sys/stat.h>

#include "sim/data/dump/reading.h"
#include "sim/host/files.h"

static const char *const dump_suffixes[] = {".bson", ".json", ".jsonl", ".ndjson"};

enum naming {
    NAMED_EXACTLY, /* bucket_data_1_1.json */
    NAMED_LOOSELY, /* powersync.bucket_data_1_1.json, as Compass saves it; in capitals; or .txt */
    NAMED_FREELY,  /* ops.json */
    NAMED_AS_COPY, /* bucket_data_1_1_backup.json, bucket_data_1_1.json.bak */
    NAMED_ASIDE,   /* Metadata, an oplog, another collection of mongodump's, or no regular file. */
};

struct dump_file {
    const char *path;
    struct text name;
    struct origin origin;
    enum naming naming;
    bool is_metadata;
    bool is_data; /* It has a dump's suffix, so errors in it are reported. */
    size_t depth;
    int64_t bytes;
};

struct folder {
    struct reading *reading;
    size_t prefix_size; /* Of the folder's own path. */
    VECTOR(struct dump_file) files;
    struct map described; /* "FOLDER/COLLECTION" for each of mongodump's metadata files. */
    struct map read;      /* The first file that was read for "FOLDER/COLLECTION". */
    struct error first_trouble;
};

static bool cut_suffix(struct text *text, const char *suffix)
{
    if (!text_ends_with(*text, text_of(suffix))) return false;
    text->size -= strlen(suffix);
    return true;
}

/* Cuts the last name off a path, and returns it. */
static struct text take_last(struct text *path, char separator)
{
    size_t start = path->size;
    while (start > 0 && path->data[start - 1] != separator) start--;
    struct text name = text_slice(*path, start, path->size);
    while (start > 0 && path->data[start - 1] == separator) start--;
    path->size = start;
    return name;
}

/* No value if the name does not end as a dump's file does. */
static struct text stem_of(struct text name)
{
    cut_suffix(&name, ".gz");
    for (size_t i = 0; i < COUNT_OF(dump_suffixes); i++)
        if (cut_suffix(&name, dump_suffixes[i])) return name;
    return (struct text){0};
}

static struct text in_lower_case(struct arena *arena, struct text text)
{
    char *letters = arena_alloc(arena, text.size + 1);
    REQUIRE(letters);
    for (size_t i = 0; i < text.size; i++) letters[i] = (char)tolower((unsigned char)text.data[i]);
    return (struct text){letters, text.size};
}

static struct dump_file file_at(struct reading *reading, const char *path, bool in_folder)
{
    struct dump_file file = {.path = path, .is_data = true};
    struct text folder = text_of(path);
    file.name = take_last(&folder, '/');
    struct text above = folder, stem = stem_of(file.name);
    struct text database = in_folder ? take_last(&above, '/') : TEXT("");
    file.is_metadata = cut_suffix(&stem, ".metadata");
    file.origin = origin_of(reading, folder, database, stem);
    for (const char *at = path; *at; at++) file.depth += *at == '/';
    if (file.origin.is_named || file.is_metadata) return file;

    struct text lower = in_lower_case(&reading->arena, file.name);
    stem = stem_of(lower);
    file.is_data = stem.data || text_ends_with(lower, TEXT(".archive")) ||
                   text_ends_with(lower, TEXT(".archive.gz")) || text_is(lower, "toc.dat");
    if (!stem.data) {
        stem = lower;
        if (!cut_suffix(&stem, ".txt")) cut_suffix(&stem, ".gz");
    }
    struct origin loose = origin_of(reading, folder, database, take_last(&stem, '.'));
    if (loose.is_named) file.origin = loose;
    file.naming = loose.is_named                  ? NAMED_LOOSELY
                  : name_resembles_storage(lower) ? NAMED_AS_COPY
                                                  : NAMED_FREELY;
    return file;
}

static struct text place_of(struct folder *folder, const struct dump_file *file, struct text name)
{
    return text_format(&folder->reading->arena, "%.*s/%.*s", TEXT_ARGS(file->origin.folder),
                       TEXT_ARGS(name));
}

static void pass_over(struct folder *folder, const struct dump_file *file)
{
    const char *within = file->path + folder->prefix_size;
    census_pass_over(folder->reading->census, text_of(within + strspn(within, "/")));
}

static bool is_oplog(struct text name)
{
    return text_is(name, "oplog.bson") || text_is(name, "oplog.bson.gz");
}

static enum status list_files(struct folder *folder, const char *path)
{
    struct reading *reading = folder->reading;
    struct paths paths = {.list.arena = &reading->arena};
    enum status status = folder_list(path, "", &reading->arena, &paths, reading->error);
    vector_each (each, &paths.list) {
        struct dump_file file = file_at(reading, *each, true);
        struct stat facts = {0};
        bool is_special = stat(*each, &facts) == 0 && !S_ISREG(facts.st_mode);
        file.bytes = facts.st_size;
        if (file.is_metadata)
            map_add(&folder->described, place_of(folder, &file, file.origin.collection), NULL);
        if (is_special || file.origin.is_foreign || is_oplog(file.name)) file.naming = NAMED_ASIDE;
        vector_push(&folder->files, file);
    }
    /* mongodump names each file after its collection, so a file with metadata and another name is
     * not storage. mongodump's own .bson is preferred to any JSON converted from it. */
    vector_each (file, &folder->files) {
        if (file->is_metadata || file->naming == NAMED_ASIDE ||
            !map_find(&folder->described, place_of(folder, file, stem_of(file->name))))
            continue;
        if (file->naming == NAMED_EXACTLY) {
            if (!strstr(file->name.data, ".bson")) file->naming = NAMED_LOOSELY;
            continue;
        }
        if (file->naming != NAMED_FREELY) pass_over(folder, file);
        file->naming = NAMED_ASIDE;
    }
    return status;
}

static bool is_named(const struct dump_file *file)
{
    return file->naming <= NAMED_LOOSELY && file->origin.is_named;
}

/* The depth of the shallowest bucket collection. A dump in a deeper folder is a backup. */
static size_t depth_of_storage(const struct folder *folder)
{
    size_t of_buckets = SIZE_MAX, of_any = SIZE_MAX;
    vector_each (file, &folder->files) {
        if (!is_named(file)) continue;
        int64_t kind = file->origin.key.kind;
        if (file->depth < of_any) of_any = file->depth;
        if (file->depth < of_buckets && (kind == DUMP_CHUNK || kind == DUMP_BUCKET_STATE))
            of_buckets = file->depth;
    }
    return of_buckets == SIZE_MAX ? of_any : of_buckets;
}

static enum status compare_copies(struct folder *folder, const struct dump_file *first,
                                  const struct dump_file *second)
{
    if (first->origin.digest != second->origin.digest)
        return error_set(folder->reading->error, STATUS_BAD_INPUT,
                         "'%s' and '%s' hold one collection, and differ; move one of them away",
                         first->path, second->path);
    pass_over(folder, second);
    return STATUS_OK;
}

static enum status read_named(struct folder *folder, struct dump_file *file)
{
    struct map_entry *entry =
        map_add(&folder->read, place_of(folder, file, file->origin.collection), NULL);
    const struct dump_file *first = entry->value;
    if (first && first->naming < file->naming) {
        pass_over(folder, file);
        return STATUS_OK;
    }
    if (!first) entry->value = file;
    file->origin.is_second = first != NULL;
    enum status status = read_file(folder->reading, file->path, &file->origin);
    bool is_stray = status == STATUS_BAD_INPUT && !file->is_data && !file->origin.has_storage;
    if (file->origin.is_copy || is_stray) {
        pass_over(folder, file);
        return STATUS_OK;
    }
    return status == STATUS_OK && first ? compare_copies(folder, first, file) : status;
}

/* If neither its name nor its first document marks a file as storage, errors in it are not
 * fatal. */
static enum status read_unnamed(struct folder *folder, struct dump_file *file)
{
    struct reading *reading = folder->reading;
    enum status status = read_file(reading, file->path, &file->origin);
    if (status == STATUS_BAD_INPUT && !file->origin.has_storage) {
        bool may_be_damaged = file->is_data || file->naming == NAMED_AS_COPY;
        if (may_be_damaged) pass_over(folder, file);
        if (may_be_damaged && !folder->first_trouble.status)
            folder->first_trouble = *reading->error;
        *reading->error = (struct error){0};
        return STATUS_OK;
    }
    if (file->origin.is_copy) pass_over(folder, file);
    if (status != STATUS_OK || !file->origin.is_second) return status;
    vector_each (first, &folder->files)
        if (&first->origin == file->origin.same_start) return compare_copies(folder, first, file);
    return STATUS_OK;
}

static enum status read_files(struct folder *folder)
{
    struct reading *reading = folder->reading;
    size_t depth = depth_of_storage(folder);
    vector_each (file, &folder->files) {
        if (is_named(file) && file->depth == depth) reading_list(reading, &file->origin);
        if (file->naming != NAMED_ASIDE && !file->is_metadata) reading->total_bytes += file->bytes;
    }

    enum status status = STATUS_OK;
    bool has_named_storage = false;
    for (enum naming naming = NAMED_EXACTLY; naming < NAMED_ASIDE; naming++) {
        if (naming == NAMED_FREELY) has_named_storage = reading->home_folder.data != NULL;
        vector_each (file, &folder->files) {
            if (status != STATUS_OK || file->naming != naming || file->is_metadata) continue;
            bool is_beside = text_equal(file->origin.folder, reading->home_folder);
            if (is_named(file) && file->depth == depth)
                status = read_named(folder, file);
            else if (is_named(file) || (has_named_storage && naming == NAMED_AS_COPY))
                pass_over(folder, file);
            else if (!has_named_storage || is_beside)
                status = read_unnamed(folder, file);
        }
    }
    return status;
}

/* mongodump --oplog writes oplog.bson beside the databases' folders. */
static void look_at_home(struct folder *folder)
{
    struct reading *reading = folder->reading;
    vector_each (file, &folder->files)
        if (file->is_metadata && file->origin.is_named &&
            text_equal(file->origin.folder, reading->home_folder))
            reading->maker = MADE_BY_MONGODUMP;

    static const char *const places[] = {"../oplog.bson", "../oplog.bson.gz", "oplog.bson",
                                         "oplog.bson.gz"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct stat facts;
        struct text path =
            text_format(&reading->arena, "%.*s/%s", TEXT_ARGS(reading->home_folder), places[i]);
        reading->census->has_oplog |= stat(path.data, &facts) == 0;
    }
}

enum status read_folder(struct reading *reading, const char *path)
{
    struct folder folder = {.reading = reading, .prefix_size = strlen(path)};
    folder.files.arena = folder.described.arena = folder.read.arena = &reading->arena;
    enum status status = list_files(&folder, path);
    if (status == STATUS_OK) status = read_files(&folder);
    if (status != STATUS_OK) return status;
    if (reading->home_folder.data) {
        look_at_home(&folder);
    } else if (folder.first_trouble.status) {
        *reading->error = folder.first_trouble;
        return STATUS_BAD_INPUT;
    }
    return STATUS_OK;
}

enum status read_lone_file(struct reading *reading, const char *path)
{
    struct stat facts;
    if (strcmp(path, "-") != 0 && stat(path, &facts) == 0) reading->total_bytes = facts.st_size;
    struct dump_file file = file_at(reading, path, false);
    return read_file(reading, path, &file.origin);
}
