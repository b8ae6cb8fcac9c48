/* Cuts a captured stream into its JSON objects, one at a time, however it was saved: a line each,
 * pretty-printed or in an array; UTF-8 or UTF-16; plain or gzipped. */
#ifndef SIM_CLIENT_CAPTURE_H
#define SIM_CLIENT_CAPTURE_H

#include "core/base/error.h"

enum { CAPTURE_MAX_OBJECT_BYTES = 128 << 20 };

struct capture;

struct captured {
    enum { CAPTURED_OBJECT, CAPTURED_FRAGMENT, CAPTURED_NOTHING } kind;
    struct text json; /* Its brackets match, unless it is a fragment. Valid until the next call. */
    int64_t line;     /* Where it begins, from 1. */
};

/* "-" is standard input. The path is borrowed. */
enum status capture_open(const char *path, struct capture **capture, struct error *error);
enum status capture_next(struct capture *capture, struct captured *captured, struct error *error);
void capture_close(struct capture *capture);

/* Says where in the capture an error lies. */
enum status capture_locate(const struct capture *capture, int64_t line, struct error *error);

#endif
