#include "sim/data/capture.h"

#include "core/base/bson_item.h"
#include "sim/host/files.h"

enum { SNIFF_BYTES = 7, LENGTH_BYTES = 4, DOCUMENT_MIN_BYTES = 5, DOCUMENT_MAX_BYTES = 128 << 20 };

enum status capture_locate(struct capture *capture, size_t offset)
{
    return json_framer_locate(&capture->framer, capture->is_bson ? 0 : offset);
}

static enum status reject(struct capture *capture, const char *cause)
{
    error_set(capture->input.error, STATUS_BAD_INPUT, "%s", cause);
    return capture_locate(capture, 0);
}

/* A BSON document begins with a length whose high byte is small, a type byte and a field name.
 * UTF-8 JSON has no such small bytes, and in UTF-16 one of the two name bytes would be zero. */
static bool begins_as_bson(struct text start)
{
    const uint8_t *byte = (const uint8_t *)start.data;
    return start.size >= SNIFF_BYTES && byte[3] < '\t' && byte[4] <= ITEM_INT64 && byte[5] >= 'a' &&
           byte[6] >= 'a';
}

enum status capture_open(struct capture *capture, const char *path, struct error *error)
{
    *capture = (struct capture){.framer = {.input = &capture->input, .line = 1}};
    struct input *input = &capture->input;
    if (strcmp(path, "-") != 0 && path_is_folder(path)) {
        error_set(error, STATUS_BAD_INPUT, "this is a folder, not a capture");
        return error_locate(error, path, 0, 0);
    }
    enum status status = input_open(input, path, error);
    input->may_be_cut = true; /* A stream never ends by itself, so its gzip has no trailer. */
    if (status == STATUS_OK) status = input_fill(input, SNIFF_BYTES);
    if (status != STATUS_OK) return status;

    struct text start = input_held(input);
    if (text_starts_with(start, TEXT("\x28\xb5\x2f\xfd")))
        return reject(capture, "this is zstd data: pipe it through `zstd -dc` first");
    capture->is_bson = begins_as_bson(start);
    return STATUS_OK;
}

void capture_close(struct capture *capture) { input_close(&capture->input); }

/* The framer's line and size serve for BSON too, in which each document counts as a line. */
static enum status next_document(struct capture *capture, struct frame *frame)
{
    struct input *input = &capture->input;
    capture->framer.line += capture->framer.given > 0;
    input_consume(input, capture->framer.given);
    enum status status = input_fill(input, LENGTH_BYTES);
    *frame = (struct frame){.kind = input_held(input).size ? FRAME_CUT : FRAME_END};
    if (status != STATUS_OK || input_held(input).size < LENGTH_BYTES) return status;

    size_t size = capture->framer.given = load_u32(input_held(input).data);
    if (size < DOCUMENT_MIN_BYTES || size > DOCUMENT_MAX_BYTES)
        return reject(capture, "expected a BSON document of at most 128 MiB");
    status = input_fill(input, size);
    if (status == STATUS_OK && input_held(input).size >= size)
        *frame = (struct frame){FRAME_WHOLE, text_slice(input_held(input), 0, size)};
    return status;
}

enum status capture_next(struct capture *capture, struct frame *frame)
{
    if (capture->is_bson) return next_document(capture, frame);
    enum status status = json_framer_next(&capture->framer, frame);
    if (status != STATUS_OK || frame->kind != FRAME_STRAY) return status;
    return reject(capture, "expected a sync line, which is a JSON object; remove any headers, "
                           "comments or log prefixes");
}
