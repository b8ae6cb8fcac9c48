/* What the libFuzzer targets share. Each is one program: see `make fuzz`. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stdio.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "tests/support/folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char input_folder[512], input_path[600];

static inline void remove_input(void) { temporary_folder_remove(input_folder); }

/* Saves the input, for a reader that takes a path. */
static inline const char *input_file(const char *name, const uint8_t *data, size_t size)
{
    if (!input_folder[0]) {
        REQUIRE(temporary_folder_make(input_folder, sizeof input_folder));
        snprintf(input_path, sizeof input_path, "%s/%s", input_folder, name);
        atexit(remove_input);
    }
    remove(input_path); /* Truncating would wait for the disk. */
    FILE *file = fopen(input_path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return input_path;
}

/* No input is the machine's fault, and none is turned away without a reason. */
static inline bool accepted(enum status status, const struct error *error)
{
    if (status == STATUS_OK) return true;
    REQUIRE(status != STATUS_ENVIRONMENT && error->status == status && error->message[0]);
    return false;
}

#endif
