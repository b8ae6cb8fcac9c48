#include "sim/host/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "sim/host/encoding.h"
#include "sim/host/files.h"
#include "sim/host/process.h"

enum { BLOCK_BYTES = 256 << 10, SNIFF_BYTES = 9 };
enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_FIRST_BYTE = 0x1f };

enum status input_reject(const struct input *input, int64_t offset, const char *cause)
{
    error_set(input->error, STATUS_BAD_INPUT, "at offset %lld%s: %s", (long long)offset,
              input->is_gzip ? " of the gunzipped content" : "", cause);
    return error_locate(input->error, input->name, 0, 0);
}

/* Appends a block at most. Nothing is appended only at the end of the file. */
static enum status read_block(struct input *input, struct buffer *out)
{
    buffer_reserve(out, BLOCK_BYTES);
    ssize_t count = 0;
    do {
        if (interrupt_signal()) return error_set(input->error, STATUS_ENVIRONMENT, "interrupted");
        count = read(input->descriptor, out->data + out->size, BLOCK_BYTES);
    } while (count < 0 && errno == EINTR);
    if (count < 0) return file_error(input->error, "read it", input->name);
    out->size += (size_t)count;
    input->file_bytes += count;
    return STATUS_OK;
}

static enum status reject_gzip(const struct input *input, const char *cause)
{
    long long offset = input->file_bytes - input->inflater.avail_in;
    error_set(input->error, STATUS_BAD_INPUT, "at offset %lld: the gzip data is %s", offset, cause);
    return error_locate(input->error, input->name, 0, 0);
}

/* Reads only when zlib can give nothing more, since a pipe may stay open. */
static enum status inflate_block(struct input *input, struct buffer *out)
{
    z_stream *inflater = &input->inflater;
    buffer_reserve(out, BLOCK_BYTES);
    inflater->next_out = (Bytef *)out->data + out->size;
    inflater->avail_out = BLOCK_BYTES;
    while (inflater->avail_out == BLOCK_BYTES) {
        if (!input->in_member && inflater->avail_in && *inflater->next_in != GZIP_FIRST_BYTE) {
            if (*inflater->next_in > ' ') return reject_gzip(input, "followed by plain data");
            inflater->next_in++; /* Padding, or a line end that a shell has added. */
            inflater->avail_in--;
            continue;
        }
        int outcome = inflate(inflater, Z_NO_FLUSH);
        if (outcome == Z_MEM_ERROR) memory_exhausted();
        if (outcome == Z_BUF_ERROR) {
            input->packed.size = 0;
            enum status status = read_block(input, &input->packed);
            if (status != STATUS_OK) return status;
            inflater->next_in = (Bytef *)input->packed.data;
            inflater->avail_in = (uInt)input->packed.size;
            if (inflater->avail_in) continue;
            if (input->in_member && !input->may_be_cut) return reject_gzip(input, "truncated");
            break;
        }
        if (outcome != Z_OK && outcome != Z_STREAM_END) return reject_gzip(input, "corrupt");
        input->in_member = outcome == Z_OK;
        if (!input->in_member) inflateReset(inflater); /* Another member may follow. */
    }
    out->size += BLOCK_BYTES - inflater->avail_out;
    return STATUS_OK;
}

/* A character that the end of a block has cut stays in `units`, and has at most three bytes. */
static enum status convert_units(struct input *input)
{
    struct buffer *units = &input->units;
    size_t left = encoding_convert(&input->held, buffer_text(units), input->utf16, "UTF-8");
    memmove(units->data, units->data + units->size - left, left);
    units->size = left;
    if (left < 4) return STATUS_OK;
    return input_reject(input, input->offset + (int64_t)input_held(input).size,
                        "this UTF-16 text has half a character");
}

enum status input_follow_mark(struct input *input)
{
    enum status status = input_fill(input, 2);
    input->utf16 = encoding_of_mark(input_held(input));
    if (status != STATUS_OK || !input->utf16) return status;
    buffer_append(&input->units, input_held(input));
    input->held.size = input->start = 0;
    return convert_units(input);
}

enum status input_fill(struct input *input, size_t size)
{
    if (input_held(input).size >= size) return STATUS_OK;
    input->held.size -= input->start;
    memmove(input->held.data, input->held.data + input->start, input->held.size);
    input->start = 0;

    struct buffer *out = input->utf16 ? &input->units : &input->held;
    while (input->held.size < size && !input->ended) {
        size_t before = out->size;
        enum status status = input->is_gzip ? inflate_block(input, out) : read_block(input, out);
        input->ended = out->size == before;
        if (status == STATUS_OK && input->utf16) status = convert_units(input);
        if (status != STATUS_OK) return status;
    }
    return STATUS_OK;
}

/* The length of a BSON document can begin as gzip does, but then its first field gives it away. */
static bool begins_as_gzip(struct text start)
{
    bool has_field = start.size >= SNIFF_BYTES &&
                     (memcmp(start.data + 5, "_id", 4) == 0 || start.data[8] >= 'a');
    return text_starts_with(start, TEXT("\x1f\x8b\x08")) && !has_field;
}

enum status input_open(struct input *input, const char *path, struct error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    *input = (struct input){.name = is_standard ? "standard input" : path, .error = error};
    input->descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (input->descriptor < 0) return file_error(error, "read it", path);

    buffer_reserve(&input->held, BLOCK_BYTES);
    enum status status = input_fill(input, SNIFF_BYTES);
    if (status != STATUS_OK || !begins_as_gzip(input_held(input))) return status;

    buffer_append(&input->packed, input_held(input));
    input->held.size = 0;
    input->ended = false;
    input->inflater.next_in = (Bytef *)input->packed.data;
    input->inflater.avail_in = (uInt)input->packed.size;
    if (inflateInit2(&input->inflater, GZIP_WINDOW_BITS) != Z_OK)
        return error_set(error, STATUS_ENVIRONMENT, "zlib could not be started");
    input->is_gzip = true;
    return STATUS_OK;
}

void input_close(struct input *input)
{
    if (input->descriptor > STDIN_FILENO) close(input->descriptor);
    if (input->is_gzip) inflateEnd(&input->inflater);
    buffer_free(&input->held);
    buffer_free(&input->packed);
    buffer_free(&input->units);
}
