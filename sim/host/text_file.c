/* Reading text in the encodings that editors save it in. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/byte_range.h"
#include "core/base/number.h"
#include "core/base/utf8.h"
#include "sim/host/encoding.h"
#include "sim/host/files.h"
#include "sim/host/process.h"

#define BYTE_ORDER_MARK TEXT("\xef\xbb\xbf")

static enum status too_large(struct error *error, size_t max_bytes)
{
    return error_set(error, STATUS_BAD_INPUT, "the file is larger than the limit of %zu bytes",
                     max_bytes);
}

static enum status read_all(int descriptor, const char *path, size_t max_bytes,
                            struct buffer *bytes, struct error *error)
{
    enum { PIECE_BYTES = 16384 };
    struct stat about;
    if (fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode)) {
        if ((uint64_t)about.st_size > max_bytes) return too_large(error, max_bytes);
        buffer_reserve(bytes, (size_t)about.st_size + 1); /* The last read must find the end. */
    }
    while (bytes->size <= max_bytes) {
        if (bytes->capacity <= bytes->size + 1) buffer_reserve(bytes, PIECE_BYTES);
        ssize_t got =
            read(descriptor, bytes->data + bytes->size, bytes->capacity - bytes->size - 1);
        if (got == 0) return STATUS_OK;
        if (got > 0)
            bytes->size += (size_t)got;
        else if (errno != EINTR || interrupt_signal())
            return file_error(error, "read it", path);
    }
    return too_large(error, max_bytes);
}

static enum status read_path(const char *path, size_t max_bytes, struct buffer *bytes,
                             struct error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    int descriptor = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return file_error(error, "read it", path);
    enum status status = read_all(descriptor, path, max_bytes, bytes, error);
    if (!is_input) close(descriptor);
    return status;
}

/* Bad input just after the good text `before`. */
static enum status reject_after(struct text before, const char *cause, struct error *error)
{
    error_set(error, STATUS_BAD_INPUT, "%s; save the file as UTF-8", cause);
    REQUIRE(before.data);
    error->line = error->column = 1;
    for (size_t i = 0; i < before.size; i++) {
        char byte = before.data[i];
        if (byte == '\n' ||
            (byte == '\r' && (i + 1 == before.size || before.data[i + 1] != '\n'))) {
            error->line++;
            error->column = 1;
        } else if ((byte & 0xc0) != 0x80) {
            error->column++;
        }
    }
    return STATUS_BAD_INPUT;
}

static enum status decode(struct text bytes, struct arena *arena, struct text *text,
                          struct file_form *form, struct error *error)
{
    if (text_starts_with(bytes, TEXT("\xff\xfe\0\0")) ||
        text_starts_with(bytes, TEXT("\0\0\xfe\xff")))
        return reject_after(TEXT(""), "UTF-32 is not supported", error);
    struct buffer converted = {.arena = arena};
    form->utf16 = encoding_of_mark(bytes);
    size_t left = form->utf16 ? encoding_convert(&converted, bytes, form->utf16, "UTF-8") : 0;
    *text = form->utf16 ? buffer_text(&converted) : bytes;
    form->has_bom = text_starts_with(*text, BYTE_ORDER_MARK);
    if (form->has_bom) *text = text_slice(*text, BYTE_ORDER_MARK.size, text->size);
    if (left) return reject_after(*text, "this UTF-16 text has half a character", error);

    if (skip_range(*text, 0, 1, 0x7f, "") == text->size) return STATUS_OK;
    size_t valid = utf8_valid_prefix(*text);
    size_t before_nul = strlen(text->data);
    struct text good = text_slice(*text, 0, min_size(valid, before_nul));
    if (before_nul < valid)
        return reject_after(
            good, "a NUL byte: this is not a text file, or is UTF-16 without a byte order mark",
            error);
    if (valid < text->size)
        return reject_after(good, "this byte is not UTF-8 (perhaps Latin-1 or Windows-1252)",
                            error);
    return STATUS_OK;
}

enum status file_read_bytes(const char *path, size_t max_bytes, struct arena *arena,
                            struct text *bytes, struct error *error)
{
    struct buffer read = {.arena = arena};
    enum status status = read_path(path, max_bytes, &read, error);
    *bytes = buffer_text(&read);
    return status == STATUS_OK ? status : error_locate(error, path, 0, 0);
}

enum status file_read_exact(const char *path, size_t max_bytes, struct arena *arena,
                            struct text *text, struct file_form *form, struct error *error)
{
    struct text bytes;
    enum status status = file_read_bytes(path, max_bytes, arena, &bytes, error);
    if (status == STATUS_OK) status = decode(bytes, arena, text, form, error);
    return status == STATUS_OK ? status : error_locate(error, path, 0, 0);
}

enum status file_read_text(const char *path, size_t max_bytes, struct arena *arena,
                           struct text *text, struct error *error)
{
    struct file_form form;
    enum status status = file_read_exact(path, max_bytes, arena, text, &form, error);
    if (status != STATUS_OK || !strchr(text->data, '\r')) return status;

    struct buffer clean = {.arena = arena};
    buffer_reserve(&clean, text->size);
    for (const char *at = text->data; *at; at++) {
        if (*at != '\r')
            buffer_byte(&clean, *at);
        else if (at[1] != '\n')
            buffer_byte(&clean, '\n');
    }
    *text = buffer_text(&clean);
    return STATUS_OK;
}

static void append_encoded(struct buffer *out, struct text text, const char *utf16)
{
    if (!utf16) buffer_append(out, text);
    size_t left = utf16 ? encoding_convert(out, text, "UTF-8", utf16) : 0;
    REQUIRE(left == 0);
}

void file_encode(struct buffer *out, struct text text, struct file_form form)
{
    if (form.has_bom) append_encoded(out, BYTE_ORDER_MARK, form.utf16);
    append_encoded(out, text, form.utf16);
}
