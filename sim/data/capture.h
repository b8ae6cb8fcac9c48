/* Cuts a captured stream into its lines, each as soon as it has arrived. They are BSON documents or
 * JSON objects, plain or gzipped. JSON may be pretty-printed, in an array, or in UTF-16. */
#ifndef SIM_DATA_CAPTURE_H
#define SIM_DATA_CAPTURE_H

#include "sim/host/input.h"

enum { CAPTURE_MAX_LINE_BYTES = 128 << 20 };

struct capture {
    struct input input;
    bool is_bson;
    int64_t line; /* Of the next byte. In BSON, each document counts as a line. */
    bool after_return;
    size_t given; /* The size of the latest line, which the input still holds. */
};

struct captured {
    enum { CAPTURED_LINE, CAPTURED_FRAGMENT, CAPTURED_NOTHING } kind;
    struct text bytes; /* Valid until the next call. */
    int64_t line;      /* Where it begins, from 1. */
};

/* "-" is standard input. The path is borrowed. Close the capture even if opening fails. */
enum status capture_open(struct capture *capture, const char *path, struct error *error);
enum status capture_next(struct capture *capture, struct captured *captured);
void capture_close(struct capture *capture);

/* Places the error at that offset in the latest line. Nothing more can be read afterwards. */
enum status capture_locate(struct capture *capture, size_t offset);

#endif
