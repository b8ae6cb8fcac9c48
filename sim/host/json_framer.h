/* Cuts JSON objects out of an input, each as soon as it has arrived. They may follow one another or
 * stand in an array, laid out in any way, in UTF-8 or in UTF-16 with a byte order mark. */
#ifndef SIM_HOST_JSON_FRAMER_H
#define SIM_HOST_JSON_FRAMER_H

#include "sim/host/input.h"

/* Set `input`, and `line` to 1. */
struct json_framer {
    struct input *input;
    int64_t line; /* Where the latest frame begins. */
    size_t given; /* The size of the latest frame, which the input still holds. */
    bool after_return, in_array;
};

enum frame_kind {
    FRAME_END,
    FRAME_WHOLE,
    FRAME_CUT,
    FRAME_STRAY, /* A byte that begins no object. */
};

struct frame {
    enum frame_kind kind;
    struct text bytes; /* Valid until the next call. */
};

/* An object may have 128 MiB: room for a MongoDB document with every byte escaped. */
enum status json_framer_next(struct json_framer *framer, struct frame *frame);
/* These two are for an error so many bytes into the latest frame, and no frame may follow. Both
 * move the input and `line` there, and the second gives the input's error its file, line and
 * column. */
void json_framer_advance(struct json_framer *framer, size_t size);
enum status json_framer_locate(struct json_framer *framer, size_t offset);

/* Why a parser refused a frame, and how many bytes into it. Null if the frame is JSON as far as it
 * goes. The parsers' own messages are not used, as they quote text that may be row data. */
const char *json_fault(struct text frame, size_t *offset);

#endif
