/* Data recorded from the real service, which is not part of the project. It lies under
 * $BUCKETSIM_DATA, by default ../shared/data. */
#ifndef TESTS_SUPPORT_DATA_H
#define TESTS_SUPPORT_DATA_H

#include "core/base/text.h"

/* The absolute path of a file or folder there, such as "recorded/chunking.json". If it is absent,
 * the test is skipped, or fails when CI is set. */
const char *data_path(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Ends the test for want of something optional: a skip that says so, or under CI a failure. */
void skip_for_lack_of(const char *what);

/* A whole file, followed by a NUL. The test fails if it cannot be read. */
struct text data_read(struct arena *arena, const char *path);

#endif
