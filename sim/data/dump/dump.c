/* Detects a dump's format, and hands the dump to the reader of that format. */
#include "backends/mongodb/connection.h"
#include "core/base/hash.h"
#include "sim/data/dump/reading.h"
#include "sim/host/encoding.h"
#include "sim/host/files.h"
#include "sim/host/process.h"

enum { SNIFF_BYTES = 512, LOOK_EVERY_BYTES = 1 << 20 };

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

static bool holds_at(struct text text, size_t offset, struct text wanted)
{
    return text.size >= offset && text_starts_with(text_slice(text, offset, text.size), wanted);
}

/* A document's length has a high byte that no UTF-8 text has, and its first field has a name. */
static bool begins_as_bson(struct text start)
{
    return start.size >= 4 && (uint8_t)start.data[3] <= 1 && !holds_at(start, 5, TEXT("\0"));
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
    if (holds_at(start, 0, TEXT("\x6d\xe2\x99\x81"))) return read_archive(reading, input, origin);
    if (holds_at(start, 5, TEXT("_id\0"))) return read_bson_file(reading, input, origin);

    status = refuse_form(input);
    if (status != STATUS_OK) return status;
    if (encoding_of_mark(start)) return read_json_file(reading, input, origin);
    if (!start.size || begins_as_bson(start)) return read_bson_file(reading, input, origin);
    if (begins_as_json(start)) return read_json_file(reading, input, origin);
    return input_reject(input, 0,
                        "this is not BSON, a mongodump archive or JSON, or its start is corrupt; "
                        "UTF-16 needs a byte order mark");
}

enum status read_file(struct reading *reading, const char *path, struct origin *origin)
{
    struct input input;
    enum status status = input_open(&input, path, reading->error);
    if (status == STATUS_OK) status = read_content(reading, &input, origin);
    if (status == STATUS_BAD_INPUT) error_locate(reading->error, input.name, 0, 0);
    reading->finished_bytes += input.file_bytes;
    input_close(&input);
    return status;
}

static enum status read_source(struct reading *reading, const char *source)
{
    if (mongodb_is_uri(source)) return read_server(reading);
    if (text_starts_with(text_of(source), TEXT("postgres")) && strstr(source, "://"))
        return reading_refuse_postgres(reading->error);
    if (strstr(source, "://")) /* The message omits the URI, which may hold a password. */
        return error_set(reading->error, STATUS_BAD_INPUT, "only mongodb:// URIs can be read");
    return path_is_folder(source) ? read_folder(reading, source) : read_lone_file(reading, source);
}

enum status dump_read(const struct dump_request *request, struct dump_visitor *visitor,
                      struct error *error)
{
    struct reading reading = {
        .request = request, .visitor = visitor, .error = error, .hasher = hasher_new()};
    struct dump_census unwanted = {0};
    reading.census = request->census ? request->census : &unwanted;
    reading.listed.arena = reading.starts.arena = reading.listing_key.arena = &reading.arena;
    enum status status = read_source(&reading, request->source);
    reading_count_collections(&reading);
    progress_clear(&reading.progress);

    if (status == STATUS_OK && !reading.home_folder.data) {
        status = error_set(error, STATUS_BAD_INPUT,
                           "no bucket storage was found%s: there is no document of bucket_data or "
                           "sync_rules",
                           request->database ? " in that database" : "");
        if (!mongodb_is_uri(request->source)) error_locate(error, request->source, 0, 0);
    }
    census_free(&unwanted);
    buffer_free(&reading.retyped);
    buffer_free(&reading.repaired);
    buffer_free(&reading.reordered);
    hasher_free(reading.hasher);
    arena_free(&reading.arena);
    return status;
}
