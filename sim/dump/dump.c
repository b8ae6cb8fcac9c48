/* Tells a source's form, and walks a folder. */
#include <sys/stat.h>

#include "backends/mongodb/connection.h"
#include "core/base/hash.h"
#include "sim/dump/reading.h"
#include "sim/host/files.h"
#include "sim/host/process.h"

enum { SNIFF_BYTES = 512, LOOK_EVERY_BYTES = 1 << 20 };

static const char *const dump_suffixes[] = {".bson", ".json", ".jsonl", ".ndjson", ".archive"};

static const struct {
    size_t offset;
    const char *magic, *what;
} wrappers[] = {
    {0, "PK\3\4", "a zip file"},
    {257, "ustar", "a tar file"},
    {0, "\x28\xb5\x2f\xfd", "zstd data"},
    {0,
     "\xfd"
     "7zXZ",
     "xz data"},
    {0, "BZh9", "bzip2 data"},
};

static const char *const postgres_magic[] = {"PGDMP", "toc.dat", "--\n-- PostgreSQL",
                                             "--\r\n-- PostgreSQL", "-- PostgreSQL"};

void dump_show_progress(struct progress *progress, const char *doing, int64_t done, int64_t total)
{
    enum { WIDTH = 30 };
    double megabytes = (double)done / 1e6;
    if (total <= 0) {
        progress_show(progress, "%s: %.0f MB", doing, megabytes);
        return;
    }
    double share = done < total ? (double)done / (double)total : 1;
    char bar[WIDTH + 1] = {0};
    for (int i = 0; i < WIDTH; i++) bar[i] = i < share * WIDTH ? '#' : '.';
    progress_show(progress, "%s [%s] %3.0f%% of %.0f MB", doing, bar, 100 * share,
                  (double)total / 1e6);
}

enum status dump_heed_interrupt(struct error *error)
{
    return interrupt_signal() ? error_set(error, STATUS_ENVIRONMENT, "interrupted") : STATUS_OK;
}

enum status reading_advance(struct reading *reading, int64_t bytes_of_this_file)
{
    int64_t done = reading->finished_bytes + bytes_of_this_file;
    if (done < reading->next_look) return STATUS_OK;
    reading->next_look = done + LOOK_EVERY_BYTES;
    if (reading->request->shows_progress)
        dump_show_progress(&reading->progress, "reading", done, reading->total_bytes);
    return dump_heed_interrupt(reading->error);
}

static struct text without_suffix(struct text text, const char *suffix)
{
    if (text_ends_with(text, text_of(suffix))) text.size -= strlen(suffix);
    return text;
}

/* Cuts the last name off a path, and returns it. */
static struct text take_last_name(struct text *path)
{
    size_t start = path->size;
    while (start > 0 && path->data[start - 1] != '/') start--;
    struct text name = text_slice(*path, start, path->size);
    while (start > 0 && path->data[start - 1] == '/') start--;
    path->size = start;
    return name;
}

static bool has_dump_suffix(struct text name)
{
    name = without_suffix(name, ".gz");
    for (size_t i = 0; i < COUNT_OF(dump_suffixes); i++)
        if (text_ends_with(name, text_of(dump_suffixes[i]))) return true;
    return text_is(name, "toc.dat"); /* Of Postgres, and to be refused as such. */
}

/* A file's name without .gz and one suffix more. */
static struct text collection_of_file(struct text name)
{
    name = without_suffix(name, ".gz");
    size_t end = name.size;
    while (end > 0 && name.data[end - 1] != '.') end--;
    return end ? text_slice(name, 0, end - 1) : name;
}

static bool holds_at(struct text text, size_t offset, struct text wanted)
{
    return text.size >= offset && text_starts_with(text_slice(text, offset, text.size), wanted);
}

/* JSON begins with two ASCII characters, so UTF-16 shows even without a byte order mark. */
static void convert_if_utf16(struct input *input)
{
    struct text start = input_held(input);
    if (start.size < 4) return;
    const char *byte = start.data;
    bool little = holds_at(start, 0, TEXT("\xff\xfe")) ||
                  (strchr("{[", byte[0]) && !byte[1] && byte[2] && !byte[3]);
    bool big = holds_at(start, 0, TEXT("\xfe\xff")) ||
               (!byte[0] && byte[1] && strchr("{[", byte[1]) && !byte[2] && byte[3]);
    if (little || big) input_convert_utf16(input, big ? ENCODING_UTF16_BE : ENCODING_UTF16_LE);
}

/* Text has no NUL, and a document's length has one in its high byte. */
static bool begins_as_bson(struct text start)
{
    return start.size >= 4 && (uint8_t)start.data[3] <= 1;
}

static enum status refuse_form(struct input *input)
{
    struct text start = input_held(input);
    for (size_t i = 0; i < COUNT_OF(postgres_magic); i++)
        if (holds_at(start, 0, text_of(postgres_magic[i])))
            return reading_refuse_postgres(input->error);
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (holds_at(start, wrappers[i].offset, text_of(wrappers[i].magic)))
            return error_set(input->error, STATUS_BAD_INPUT, "this is %s: unpack it first",
                             wrappers[i].what);
    return STATUS_OK;
}

static bool begins_as_json(struct text start)
{
    if (holds_at(start, 0, TEXT("\xef\xbb\xbf"))) return true;
    return start.size && start.data[0] && strchr("{[ \t\r\n", start.data[0]);
}

static enum status read_content(struct reading *reading, struct input *input, struct origin *origin)
{
    enum status status = input_fill(input, SNIFF_BYTES);
    if (status != STATUS_OK) return status;
    struct text start = input_held(input);
    if (holds_at(start, 0, TEXT("\x6d\xe2\x99\x81"))) return read_archive(reading, input);
    if (holds_at(start, 5, TEXT("_id\0"))) return read_bson_file(reading, input, origin);

    status = refuse_form(input);
    if (status != STATUS_OK) return status;
    convert_if_utf16(input);
    start = input_held(input);
    if (!start.size || begins_as_bson(start)) return read_bson_file(reading, input, origin);
    if (begins_as_json(start)) return read_json_file(reading, input, origin);
    return input_reject(input, 0,
                        "this is not BSON, a mongodump archive or JSON, or its start is corrupt");
}

static enum status read_file(struct reading *reading, const char *path, bool in_folder)
{
    struct text folder = text_of(path);
    struct text name = take_last_name(&folder), collection = collection_of_file(name);
    struct text above = folder;
    struct text database = in_folder ? take_last_name(&above) : TEXT("");
    struct origin origin = origin_of(reading, folder, database, collection);

    int64_t documents_before = reading->documents;
    struct input input;
    enum status status = input_open(&input, path, reading->error);
    if (status == STATUS_OK) status = read_content(reading, &input, &origin);
    /* Other files may lie beside a dump: those that neither name nor content makes part of it. */
    bool is_stray = in_folder && !has_dump_suffix(name) && !origin.is_named &&
                    reading->documents == documents_before;
    if (status == STATUS_BAD_INPUT && is_stray) status = STATUS_OK;
    if (status == STATUS_BAD_INPUT) error_locate(reading->error, input.name, 0, 0);
    reading->finished_bytes += input.file_bytes;
    input_close(&input);
    return status;
}

static int64_t file_size(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_size : 0;
}

static bool may_hold_documents(const char *path)
{
    struct text folder = text_of(path);
    return !text_ends_with(collection_of_file(take_last_name(&folder)), TEXT(".metadata"));
}

static enum status read_folder(struct reading *reading, const char *folder)
{
    struct paths paths = {.list.arena = &reading->arena};
    enum status status = folder_list(folder, "", &reading->arena, &paths, reading->error);
    vector_each (path, &paths.list)
        if (may_hold_documents(*path)) reading->total_bytes += file_size(*path);
    vector_each (path, &paths.list)
        if (status == STATUS_OK && may_hold_documents(*path))
            status = read_file(reading, *path, true);
    return status;
}

static enum status read_source(struct reading *reading, const char *source)
{
    if (mongodb_is_uri(source)) return read_server(reading);
    if (text_starts_with(text_of(source), TEXT("postgres")) && strstr(source, "://"))
        return reading_refuse_postgres(reading->error);
    if (strstr(source, "://")) /* It is not quoted, as it may hold a password. */
        return error_set(reading->error, STATUS_BAD_INPUT, "only mongodb:// URIs can be read");
    if (path_is_folder(source)) return read_folder(reading, source);
    if (strcmp(source, "-") != 0) reading->total_bytes = file_size(source);
    return read_file(reading, source, false);
}

enum status dump_read(const struct dump_request *request, struct dump_visitor *visitor,
                      struct error *error)
{
    struct reading reading = {
        .request = request, .visitor = visitor, .error = error, .hasher = hasher_new()};
    enum status status = read_source(&reading, request->source);
    progress_clear(&reading.progress);

    if (status == STATUS_OK && !reading.home_folder.data) {
        status = error_set(error, STATUS_BAD_INPUT,
                           "no bucket storage was found%s: there is no document of bucket_data or "
                           "sync_rules",
                           request->database ? " in that database" : "");
        if (!mongodb_is_uri(request->source)) error_locate(error, request->source, 0, 0);
    }
    buffer_free(&reading.retyped);
    buffer_free(&reading.repaired);
    buffer_free(&reading.reordered);
    hasher_free(reading.hasher);
    arena_free(&reading.arena);
    return status;
}
