/* mongoexport's files: documents in extended JSON, one after another or in an array, laid out in
 * any way. They are cut apart here, since libbson reads only one at a time. */
#include <bson/bson.h>
#include <jansson.h>

#include "sim/data/dump/reading.h"

/* Room for the largest document, with every byte of it escaped. */
enum { JSON_DOCUMENT_MAX_BYTES = 128 << 20 };

struct export_file {
    struct reading *reading;
    struct input *input;
    int line; /* Of the next byte to be consumed. */
    bool in_array;
};

/* How far the search for a document's end has come. */
struct extent {
    size_t size, depth;
    bool in_string, escaped;
};

static void consume(struct export_file *file, size_t size)
{
    const char *next = input_held(file->input).data, *end = next + size;
    while ((next = memchr(next, '\n', (size_t)(end - next)))) {
        file->line += file->line < INT_MAX;
        next++;
    }
    input_consume(file->input, size);
}

static enum status reject(struct export_file *file, size_t within, const char *cause)
{
    consume(file, within);
    input_reject(file->input, file->input->offset, cause);
    file->reading->error->line = file->line;
    return STATUS_BAD_INPUT;
}

static bool find_end(struct extent *extent, struct text held)
{
    while (extent->size < held.size) {
        char byte = held.data[extent->size++];
        if (extent->escaped)
            extent->escaped = false;
        else if (extent->in_string && byte == '\\')
            extent->escaped = true;
        else if (byte == '"')
            extent->in_string = !extent->in_string;
        else if (extent->in_string)
            continue;
        else if (byte == '{')
            extent->depth++;
        else if (byte == '}' && --extent->depth == 0)
            return true;
    }
    return false;
}

/* The parsers' own messages quote the text, which may be row data. */
static enum status reject_json(struct export_file *file, struct text json, const char *otherwise)
{
    json_error_t trouble;
    json_t *value = json_loadb(json.data, json.size, JSON_ALLOW_NUL, &trouble);
    json_decref(value);
    enum json_error_code code = value ? json_error_unknown : json_error_code(&trouble);
    if (value || code == json_error_premature_end_of_input) return reject(file, 0, otherwise);

    size_t within = trouble.position > 0 ? (size_t)trouble.position - 1 : 0;
    return reject(file, within < json.size ? within : 0,
                  code == json_error_invalid_utf8 ? "text is not UTF-8" : "this is not valid JSON");
}

static enum status frame(struct export_file *file, struct text *json)
{
    struct extent extent = {0};
    while (!find_end(&extent, input_held(file->input)) && extent.size <= JSON_DOCUMENT_MAX_BYTES) {
        enum status status = input_fill(file->input, extent.size + 1);
        if (status != STATUS_OK) return status;
        if (input_held(file->input).size == extent.size)
            return reject_json(file, input_held(file->input),
                               "the file is truncated: it ends inside this document");
    }
    if (extent.size > JSON_DOCUMENT_MAX_BYTES)
        return reject(file, 0, "a document runs on for more than 128 MiB");
    *json = text_slice(input_held(file->input), 0, extent.size);
    return STATUS_OK;
}

/* Canonical JSON marks every int32, and relaxed JSON none. */
static bool marks_widths(struct text json)
{
    const char *end = json.data + json.size;
    for (const char *at = json.data; (at = memchr(at, '$', (size_t)(end - at))); at++)
        if (text_starts_with((struct text){at, (size_t)(end - at)}, TEXT("$numberInt\"")))
            return true;
    return false;
}

static enum status read_document(struct export_file *file, struct origin *origin)
{
    struct text json = {0};
    enum status status = frame(file, &json);
    if (status != STATUS_OK) return status;

    bson_t *parsed = bson_new_from_json((const uint8_t *)json.data, (ssize_t)json.size, NULL);
    if (!parsed) return reject_json(file, json, "this document is not valid extended JSON");
    struct text bson = {(const char *)bson_get_data(parsed), parsed->len};
    struct error *error = file->reading->error;
    size_t within = 0;
    if (bson.size > DUMP_DOCUMENT_MAX_BYTES)
        status = error_set(error, STATUS_BAD_INPUT, "this document is larger than 16 MiB");
    else
        status = reading_take(file->reading, origin, bson, !marks_widths(json), &within);
    bson_destroy(parsed);

    if (status == STATUS_BAD_INPUT && !error->file[0]) return reject(file, 0, error->message);
    if (status != STATUS_OK) return status;
    consume(file, json.size);
    return reading_advance(file->reading, file->input->file_bytes);
}

/* How many bytes of what may stand between documents come next. */
static size_t filler_size(struct export_file *file, struct text held)
{
    if (text_starts_with(held, TEXT("\xef\xbb\xbf"))) return 3;
    char byte = held.data[0];
    if (byte == (file->in_array ? ']' : '[')) {
        file->in_array = !file->in_array;
        return 1;
    }
    return byte && strchr(" \t\r\n,", byte);
}

enum status read_json_file(struct reading *reading, struct input *input, struct origin *origin)
{
    struct export_file file = {.reading = reading, .input = input, .line = 1};
    while (!origin->is_foreign) {
        enum status status = input_fill(input, 3);
        if (status != STATUS_OK) return status;
        struct text held = input_held(input);
        if (!held.size && file.in_array)
            return reject(&file, 0, "the file is truncated: its array does not end");
        if (!held.size) break;

        size_t filler = filler_size(&file, held);
        if (filler)
            consume(&file, filler);
        else if (held.data[0] == '{')
            status = read_document(&file, origin);
        else
            status = reject(&file, 0, "a document should begin here, with '{'");
        if (status != STATUS_OK) return status;
    }
    return STATUS_OK;
}
