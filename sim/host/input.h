/* The bytes of a file or of standard input, read once from start to end, gunzipped if need be. */
#ifndef SIM_HOST_INPUT_H
#define SIM_HOST_INPUT_H

#include <zlib.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

/* It points into itself, so it must stay where it was opened. */
struct input {
    const char *name; /* For messages. */
    struct error *error;
    int descriptor;
    int64_t file_bytes; /* Read so far, as they are on disk. */

    struct buffer held;
    size_t start;   /* Of what has not been consumed. */
    int64_t offset; /* Of that byte, in the content. */
    bool ended;

    bool is_gzip, in_member;
    bool may_be_cut; /* Set it, and gzip data that stops early just ends the content. */
    z_stream inflater;
    struct buffer packed;

    const char *utf16;   /* Its name for iconv. If null, the bytes pass as they are. */
    struct buffer units; /* UTF-16 that has not been converted yet. */
};

/* Close it even if opening fails. */
enum status input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);

/* Reads until at least `size` bytes are held, or the content ends. */
enum status input_fill(struct input *input, size_t size);
/* If what comes next is a byte order mark of UTF-16, the content is given as UTF-8 from here on. */
enum status input_follow_mark(struct input *input);

/* Valid until the next fill. */
static inline struct text input_held(const struct input *input)
{
    return (struct text){input->held.data + input->start, input->held.size - input->start};
}

static inline void input_consume(struct input *input, size_t size)
{
    input->start += size;
    input->offset += (int64_t)size;
}

/* Bad input: the file's name, the offset, and the cause. `cause` may be the error's own message. */
enum status input_reject(const struct input *input, int64_t offset, const char *cause);

#endif
