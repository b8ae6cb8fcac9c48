#include "sim/client/capture.h"

#include <limits.h>
#include <unistd.h>
#include <zlib.h>

#include "core/base/number.h"
#include "sim/host/files.h"

enum { BLOCK_BYTES = 64 << 10, END = -1, RECORD_SEPARATOR = 0x1e };

struct capture {
    const char *path;
    gzFile file;
    bool has_begun, is_cut, has_failed;
    enum encoding encoding;

    struct buffer raw, decoded; /* Between reads, `raw` keeps the start of a cut character. */
    struct text block;          /* What is left of the latest read, as UTF-8. */
    bool after_return;
    int64_t line, column; /* Of the next byte; the column counts from 0. */

    struct buffer object;
};

enum status capture_open(const char *path, struct capture **capture, struct error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    if (!is_input && path_is_folder(path)) {
        error_set(error, STATUS_BAD_INPUT, "this is a folder, not a capture");
        return error_locate(error, path, 0, 0);
    }
    gzFile file = is_input ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rb");
    if (!file) return file_error(error, "read", path);
    *capture = heap_new(struct capture);
    **capture = (struct capture){.path = path, .file = file, .line = 1};
    return STATUS_OK;
}

void capture_close(struct capture *capture)
{
    if (!capture) return;
    gzclose(capture->file);
    buffer_free(&capture->raw);
    buffer_free(&capture->decoded);
    buffer_free(&capture->object);
    free(capture);
}

enum status capture_locate(const struct capture *capture, int64_t line, struct error *error)
{
    return error_locate(error, capture->path, (int)min_i64(line, INT_MAX), 0);
}

static struct text take_raw(struct capture *capture)
{
    struct text raw = buffer_text(&capture->raw);
    capture->raw.size = 0;
    if (capture->encoding == ENCODING_UTF8) return raw;

    capture->decoded.size = 0;
    size_t used = utf16_decode(&capture->decoded, raw, capture->encoding, REPLACEMENT_CHARACTER);
    capture->raw.size = raw.size - used;
    memmove(capture->raw.data, raw.data + used, capture->raw.size);
    return buffer_text(&capture->decoded);
}

static bool read_block(struct capture *capture)
{
    buffer_reserve(&capture->raw, BLOCK_BYTES);
    int count = gzread(capture->file, capture->raw.data + capture->raw.size, BLOCK_BYTES);
    if (count <= 0) {
        int code = Z_OK;
        gzerror(capture->file, &code);
        capture->is_cut = code == Z_BUF_ERROR;
        capture->has_failed = code != Z_OK && !capture->is_cut;
        return false;
    }
    capture->raw.size += (size_t)count;
    if (!capture->has_begun) capture->encoding = encoding_detect(buffer_text(&capture->raw));
    capture->has_begun = true;
    capture->block = take_raw(capture);
    return true;
}

static int peek(struct capture *capture)
{
    while (capture->block.size == 0)
        if (!read_block(capture)) return END;
    return (uint8_t)capture->block.data[0];
}

static bool is_line_end(int byte) { return byte == '\n' || byte == '\r'; }
static bool is_blank(int byte) { return byte == ' ' || byte == '\t' || is_line_end(byte); }

static void advance(struct capture *capture)
{
    char byte = *capture->block.data++;
    capture->block.size--;
    if (byte == '\r' || (byte == '\n' && !capture->after_return)) capture->line++;
    capture->column = is_line_end(byte) ? 0 : capture->column + 1;
    capture->after_return = byte == '\r';
}

/* Captures get joined, so the bytes of a byte order mark may come between any two objects. */
static bool is_separator(int byte)
{
    bool in_mark = byte == 0xef || byte == 0xbb || byte == 0xbf;
    return is_blank(byte) || byte == ',' || byte == '[' || byte == ']' || in_mark ||
           byte == RECORD_SEPARATOR;
}

/* How far an object has been read. */
struct framing {
    int64_t depth, indent; /* The latter is the column of its opening brace. */
    bool in_string, escaped;
    bool line_is_blank; /* So far. */
    bool is_flat;       /* It is printed over several lines with no indentation. */
};

/* Whether this byte shows that the object was cut off and another has begun. */
static bool begins_another(struct framing *framing, int byte, int64_t column)
{
    if (framing->in_string) return is_line_end(byte);
    if (is_line_end(byte)) framing->line_is_blank = true;
    if (is_blank(byte) || !framing->line_is_blank) return false;
    framing->line_is_blank = false;
    if (column > framing->indent) return false;
    if (byte != '{') framing->is_flat = true;
    return !framing->is_flat;
}

static void follow(struct framing *framing, int byte)
{
    if (framing->escaped)
        framing->escaped = false;
    else if (byte == '"')
        framing->in_string = !framing->in_string;
    else if (framing->in_string)
        framing->escaped = byte == '\\';
    else if (byte == '{' || byte == '[')
        framing->depth++;
    else if (byte == '}' || byte == ']')
        framing->depth--;
}

/* Most of a capture lies in strings, where few bytes mean anything. */
static void take_plain_run(struct capture *capture)
{
    const char *start = capture->block.data, *at = start;
    size_t most = min_size(capture->block.size, CAPTURE_MAX_OBJECT_BYTES - capture->object.size);
    while (at < start + most && *at != '"' && *at != '\\' && !is_line_end(*at)) at++;
    size_t size = (size_t)(at - start);
    buffer_append(&capture->object, (struct text){start, size});
    capture->block = text_slice(capture->block, size, capture->block.size);
    capture->column += (int64_t)size;
}

static enum status read_object(struct capture *capture, struct captured *captured,
                               struct error *error)
{
    struct framing framing = {.indent = capture->column};
    capture->object.size = 0;
    captured->kind = CAPTURED_FRAGMENT;
    for (int byte; (byte = peek(capture)) != END;) {
        if (begins_another(&framing, byte, capture->column)) break;
        if (capture->object.size == CAPTURE_MAX_OBJECT_BYTES)
            return error_set(error, STATUS_BAD_INPUT, "this line is longer than %d MiB",
                             CAPTURE_MAX_OBJECT_BYTES >> 20);
        buffer_byte(&capture->object, (char)byte);
        advance(capture);
        follow(&framing, byte);
        if (framing.in_string && !framing.escaped) take_plain_run(capture);
        if (framing.depth == 0) {
            captured->kind = CAPTURED_OBJECT;
            break;
        }
    }
    captured->json = buffer_text(&capture->object);
    return STATUS_OK;
}

static enum status reject_stray(const struct capture *capture, struct error *error)
{
    if (memchr(capture->block.data, '\0', min_size(capture->block.size, 8)))
        return error_set(error, STATUS_BAD_INPUT,
                         "this is binary, perhaps BSON; only a stream of JSON lines can be read");
    return error_set(error, STATUS_BAD_INPUT,
                     "expected a sync line, which is a JSON object; remove any headers, comments "
                     "or log prefixes");
}

enum status capture_next(struct capture *capture, struct captured *captured, struct error *error)
{
    int byte;
    while (is_separator(byte = peek(capture))) advance(capture);
    *captured = (struct captured){.line = capture->line};

    enum status status = STATUS_OK;
    if (byte == '{')
        status = read_object(capture, captured, error);
    else if (byte == END)
        captured->kind = capture->is_cut ? CAPTURED_FRAGMENT : CAPTURED_NOTHING;
    else
        status = reject_stray(capture, error);

    if (capture->has_failed) {
        int code;
        status =
            error_set(error, STATUS_BAD_INPUT, "cannot read on: %s", gzerror(capture->file, &code));
    }
    return status == STATUS_OK ? status : capture_locate(capture, captured->line, error);
}
