#include "sim/data/capture.h"

#include <limits.h>

#include "core/base/bson_item.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/host/files.h"

enum { SNIFF_BYTES = 7, LENGTH_BYTES = 4, DOCUMENT_MIN_BYTES = 5 };

static bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

static void consume(struct capture *capture, size_t size)
{
    const char *bytes = input_held(&capture->input).data;
    bool has_line_end =
        !capture->is_bson && size && (memchr(bytes, '\n', size) || memchr(bytes, '\r', size));
    if (size && !has_line_end) capture->after_return = false;
    for (size_t i = 0; has_line_end && i < size; i++) {
        capture->line += bytes[i] == '\r' || (bytes[i] == '\n' && !capture->after_return);
        capture->after_return = bytes[i] == '\r';
    }
    capture->line += capture->is_bson && size > 0;
    input_consume(&capture->input, size);
}

enum status capture_locate(struct capture *capture, size_t offset)
{
    int column = 0;
    if (!capture->is_bson && offset > 0) {
        const char *bytes = input_held(&capture->input).data;
        column = 1;
        for (size_t i = 0; i < offset; i++)
            column = is_line_end(bytes[i]) ? 1 : column + ((bytes[i] & 0xc0) != 0x80);
        consume(capture, offset);
    }
    return error_locate(capture->input.error, capture->input.name,
                        (int)min_i64(capture->line, INT_MAX), column);
}

static enum status reject(struct capture *capture, const char *cause)
{
    error_set(capture->input.error, STATUS_BAD_INPUT, "%s", cause);
    return capture_locate(capture, 0);
}

/* A document begins with a length whose high byte is small, a type byte and a field name. UTF-8
 * text has no such small bytes, and UTF-16 has a zero among any two bytes of a name. */
static bool begins_as_bson(struct text start)
{
    const uint8_t *byte = (const uint8_t *)start.data;
    return start.size >= SNIFF_BYTES && byte[3] < '\t' && byte[4] <= ITEM_INT64 && byte[5] >= 'a' &&
           byte[6] >= 'a';
}

enum status capture_open(struct capture *capture, const char *path, struct error *error)
{
    *capture = (struct capture){.line = 1};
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
    if (!capture->is_bson && encoding_detect(start) != ENCODING_UTF8)
        input_convert_utf16(input, encoding_detect(start));
    return STATUS_OK;
}

void capture_close(struct capture *capture) { input_close(&capture->input); }

static enum status next_document(struct capture *capture, struct captured *captured)
{
    struct input *input = &capture->input;
    enum status status = input_fill(input, LENGTH_BYTES);
    if (status != STATUS_OK || input_held(input).size == 0) return status;
    captured->kind = CAPTURED_FRAGMENT;
    if (input_held(input).size < LENGTH_BYTES) return STATUS_OK;

    size_t size = load_u32(input_held(input).data);
    if (size < DOCUMENT_MIN_BYTES || size > CAPTURE_MAX_LINE_BYTES)
        return reject(capture, "expected a BSON document of at most 128 MiB");
    status = input_fill(input, size);
    if (status != STATUS_OK || input_held(input).size < size) return status;
    captured->kind = CAPTURED_LINE;
    captured->bytes = text_slice(input_held(input), 0, size);
    return STATUS_OK;
}

/* How far the search for an object's end has come. */
struct extent {
    size_t size, depth;
    bool in_string, is_cut;
    char last_mark; /* The latest byte outside strings that is not blank. */
};

/* An object is cut if a line ends inside a string, or if a line begins with a brace where no value
 * may stand. That is where the next connection's lines were added to the file. */
static bool find_end(struct extent *extent, struct text held)
{
    struct extent now = *extent;
    while (now.size < held.size && !now.is_cut && (now.depth || !now.size)) {
        char byte = held.data[now.size++];
        if (now.in_string) {
            now.size += byte == '\\';
            now.in_string = byte != '"';
            now.is_cut = is_line_end(byte);
        } else if (byte > ' ') {
            now.is_cut = byte == '{' && now.depth && is_line_end(held.data[now.size - 2]) &&
                         !strchr("[,:", now.last_mark);
            now.in_string = byte == '"';
            now.depth += byte == '{';
            now.depth -= byte == '}';
            now.last_mark = byte;
        }
        if (now.in_string) now.size = json_skip_plain(held, now.size);
    }
    *extent = now;
    return now.is_cut || now.depth == 0;
}

static enum status next_object(struct capture *capture, struct captured *captured)
{
    /* Captures get joined, so the bytes of a byte order mark may come between any two objects. */
    static const char separators[] = " \t\r\n,[]\x1e\xef\xbb\xbf";
    struct input *input = &capture->input;
    for (;; consume(capture, 1)) {
        enum status status = input_fill(input, 1);
        if (status != STATUS_OK || input_held(input).size == 0) return status;
        if (!memchr(separators, *input_held(input).data, sizeof separators - 1)) break;
    }
    if (*input_held(input).data != '{')
        return reject(capture, "expected a sync line, which is a JSON object; remove any headers, "
                               "comments or log prefixes");

    *captured = (struct captured){.kind = CAPTURED_FRAGMENT, .line = capture->line};
    struct extent extent = {0};
    while (!find_end(&extent, input_held(input)) && extent.size <= CAPTURE_MAX_LINE_BYTES) {
        enum status status = input_fill(input, extent.size + 1);
        if (status != STATUS_OK || input_held(input).size <= extent.size) return status;
    }
    if (extent.size > CAPTURE_MAX_LINE_BYTES)
        return reject(capture, "this line is longer than 128 MiB");
    if (!extent.is_cut) captured->kind = CAPTURED_LINE;
    captured->bytes = text_slice(input_held(input), 0, extent.size);
    return STATUS_OK;
}

enum status capture_next(struct capture *capture, struct captured *captured)
{
    consume(capture, capture->given);
    *captured = (struct captured){.kind = CAPTURED_NOTHING, .line = capture->line};
    enum status status =
        capture->is_bson ? next_document(capture, captured) : next_object(capture, captured);
    capture->given = captured->bytes.size;
    return status;
}
