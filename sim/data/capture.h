/* Cuts a captured stream into its lines, each as soon as it has arrived. They are BSON documents or
 * JSON objects, plain or gzipped. */
#ifndef SIM_DATA_CAPTURE_H
#define SIM_DATA_CAPTURE_H

#include "sim/host/json_framer.h"

/* The framer points at `input`, so an open capture must not be moved. */
struct capture {
    struct input input;
    struct json_framer framer; /* Its `line` is the number of the latest line. */
    bool is_bson;
};

/* "-" is standard input. The path is borrowed. Close the capture even if opening fails. */
enum status capture_open(struct capture *capture, const char *path, struct error *error);
enum status capture_next(struct capture *capture, struct frame *frame); /* Never FRAME_STRAY. */
void capture_close(struct capture *capture);

/* Adds to the error the place of that offset in the latest line. Nothing more can be read
 * afterwards. */
enum status capture_locate(struct capture *capture, size_t offset);

#endif
