/* Temporary folders. */
#ifndef TESTS_SUPPORT_FOLDER_H
#define TESTS_SUPPORT_FOLDER_H

#include <stdbool.h>
#include <stddef.h>

/* Makes one under $TMPDIR, and writes its path. */
bool temporary_folder_make(char *path, size_t capacity);
void temporary_folder_remove(const char *path); /* With all that is in it. */

#endif
