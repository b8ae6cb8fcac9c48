/* mongoexport's files: documents in extended JSON, one after another or in an array, laid out in
 * any way. They are cut apart first, since libbson reads only one at a time. */
#include <bson/bson.h>

#include "core/base/number.h"
#include "sim/data/dump/reading.h"
#include "sim/host/json_framer.h"

static enum status reject(struct json_framer *framer, size_t within, const char *cause)
{
    struct input *input = framer->input;
    json_framer_advance(framer, within);
    input_reject(input, input->offset, cause);
    input->error->line = (int)min_i64(framer->line, INT_MAX);
    return STATUS_BAD_INPUT;
}

static enum status reject_json(struct json_framer *framer, struct text json, const char *otherwise)
{
    size_t within;
    const char *cause = json_fault(json, &within);
    return reject(framer, within, cause ? cause : otherwise);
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

static enum status read_document(struct reading *reading, struct json_framer *framer,
                                 struct origin *origin, struct text json)
{
    bson_t *parsed = bson_new_from_json((const uint8_t *)json.data, (ssize_t)json.size, NULL);
    if (!parsed) return reject_json(framer, json, "this document is not valid extended JSON");
    struct text bson = {(const char *)bson_get_data(parsed), parsed->len};
    struct error *error = reading->error;
    size_t within = 0;
    enum status status;
    if (bson.size > DUMP_DOCUMENT_MAX_BYTES)
        status = error_set(error, STATUS_BAD_INPUT, "this document is larger than 16 MiB");
    else
        status = reading_take(reading, origin, bson, !marks_widths(json), &within);
    bson_destroy(parsed);

    if (status == STATUS_BAD_INPUT && !error->file[0]) return reject(framer, 0, error->message);
    if (status != STATUS_OK) return status;
    return reading_advance(reading, framer->input->file_bytes);
}

enum status read_json_file(struct reading *reading, struct input *input, struct origin *origin)
{
    struct json_framer framer = {.input = input, .line = 1};
    struct frame frame = {.kind = FRAME_END};
    do {
        enum status status = json_framer_next(&framer, &frame);
        if (status == STATUS_OK && frame.kind == FRAME_WHOLE)
            status = read_document(reading, &framer, origin, frame.bytes);
        if (status != STATUS_OK || origin->is_foreign) return status;
    } while (frame.kind == FRAME_WHOLE);

    if (frame.kind == FRAME_STRAY)
        return reject(&framer, 0, "a document should begin here, with '{'");
    if (frame.kind == FRAME_CUT)
        return reject_json(&framer, frame.bytes,
                           "the file is truncated: it ends inside this document");
    return framer.in_array ? reject(&framer, 0, "the file is truncated: its array does not end")
                           : STATUS_OK;
}
