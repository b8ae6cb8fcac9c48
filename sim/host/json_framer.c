#include "sim/host/json_framer.h"

#include <jansson.h>
#include <limits.h>

#include "core/base/json.h"
#include "core/base/number.h"

enum { OBJECT_MAX_BYTES = 128 << 20 };

static bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

void json_framer_advance(struct json_framer *framer, size_t size)
{
    if (size == 0) return;
    const char *bytes = input_held(framer->input).data;
    bool has_line_end = memchr(bytes, '\n', size) || memchr(bytes, '\r', size);
    for (size_t i = has_line_end ? 0 : size - 1; i < size; i++) {
        framer->line += bytes[i] == '\r' || (bytes[i] == '\n' && !framer->after_return);
        framer->after_return = bytes[i] == '\r';
    }
    input_consume(framer->input, size);
}

enum status json_framer_locate(struct json_framer *framer, size_t offset)
{
    const char *bytes = input_held(framer->input).data;
    int column = offset > 0;
    for (size_t i = 0; i < offset; i++)
        column = is_line_end(bytes[i]) ? 1 : column + ((bytes[i] & 0xc0) != 0x80);
    json_framer_advance(framer, offset);
    return error_locate(framer->input->error, framer->input->name,
                        (int)min_i64(framer->line, INT_MAX), column);
}

static enum status reject(struct json_framer *framer, const char *cause)
{
    error_set(framer->input->error, STATUS_BAD_INPUT, "%s", cause);
    return json_framer_locate(framer, 0);
}

/* How far the search for an object's end has come. */
struct extent {
    size_t size, depth;
    bool in_string, is_cut;
    char last_mark; /* The latest byte outside strings that is not blank. */
};

/* An object is cut if a line ends inside a string, or if a line begins with a brace where no value
 * may stand. That is where more objects were appended to a file that was cut off. */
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

static enum status take_object(struct json_framer *framer, struct frame *frame)
{
    struct input *input = framer->input;
    struct extent extent = {0};
    while (!find_end(&extent, input_held(input)) && extent.size <= OBJECT_MAX_BYTES) {
        enum status status = input_fill(input, extent.size + 1);
        if (status != STATUS_OK) return status;
        extent.is_cut = input_held(input).size <= extent.size;
    }
    if (extent.size > OBJECT_MAX_BYTES) return reject(framer, "this object is longer than 128 MiB");
    framer->given = min_size(extent.size, input_held(input).size);
    *frame = (struct frame){extent.is_cut ? FRAME_CUT : FRAME_WHOLE,
                            text_slice(input_held(input), 0, framer->given)};
    return STATUS_OK;
}

enum status json_framer_next(struct json_framer *framer, struct frame *frame)
{
    /* Files get joined, so the bytes of a byte order mark may come between any two objects. */
    static const char separators[] = " \t\r\n,[]\x1e\xef\xbb\xbf";
    struct input *input = framer->input;
    json_framer_advance(framer, framer->given);
    framer->given = 0;
    enum status status = input->offset == 0 ? input_follow_mark(input) : STATUS_OK;
    *frame = (struct frame){.kind = FRAME_END};
    for (;; json_framer_advance(framer, 1)) {
        if (status == STATUS_OK) status = input_fill(input, 2);
        struct text held = input_held(input);
        if (status != STATUS_OK || held.size == 0) return status;
        if (memchr(held.data, '\0', min_size(held.size, 2)))
            return reject(framer, "a NUL byte: this is not text, or is UTF-16 without a byte order "
                                  "mark; save the file as UTF-8");
        if (*held.data == '{') return take_object(framer, frame);
        if (*held.data == '[' || *held.data == ']') framer->in_array = *held.data == '[';
        if (!memchr(separators, *held.data, sizeof separators - 1)) break;
    }
    frame->kind = FRAME_STRAY;
    return STATUS_OK;
}

const char *json_fault(struct text frame, size_t *offset)
{
    json_error_t trouble;
    json_t *value = json_loadb(frame.data, frame.size, JSON_ALLOW_NUL, &trouble);
    json_decref(value);
    *offset = 0;
    if (value || json_error_code(&trouble) == json_error_premature_end_of_input) return NULL;
    if (trouble.position > 0 && (size_t)trouble.position <= frame.size)
        *offset = (size_t)trouble.position - 1;
    if (json_error_code(&trouble) == json_error_numeric_overflow) return "a number is too large";
    return json_error_code(&trouble) == json_error_invalid_utf8 ? "text is not UTF-8"
                                                                : "this is not valid JSON";
}
