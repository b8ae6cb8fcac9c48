#include "tests/support/data.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/buffer.h"

void skip_for_lack_of(const char *what)
{
    const char *ci = getenv("CI");
    if (ci && *ci) cr_assert_fail("%s is missing, and under CI no test may be skipped", what);
    fprintf(stderr, "skipped %s/%s: %s is missing\n", criterion_current_suite->name,
            criterion_current_test->name, what);
    cr_skip_test("%s is missing", what);
}

const char *data_path(struct arena *arena, const char *format, ...)
{
    const char *root = getenv("BUCKETSIM_DATA");
    struct buffer path = {0};
    buffer_format(&path, "%s/", root && *root ? root : "../shared/data");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&path, format, arguments);
    va_end(arguments);

    char *absolute = realpath(buffer_text(&path).data, NULL);
    const char *found = absolute ? text_copy(arena, text_of(absolute)).data : NULL;
    const char *wanted = text_format(arena, "%s (see BUCKETSIM_DATA)", path.data).data;
    free(absolute);
    buffer_free(&path);
    if (!found) skip_for_lack_of(wanted);
    return found;
}

struct text data_read(struct arena *arena, const char *path)
{
    enum { BLOCK_BYTES = 1 << 16 };
    FILE *file = fopen(path, "rb");
    if (!file) cr_assert_fail("cannot read %s", path);
    struct buffer contents = {.arena = arena};
    for (size_t size = 1; size; contents.size += size) {
        buffer_reserve(&contents, BLOCK_BYTES);
        size = fread(contents.data + contents.size, 1, BLOCK_BYTES, file);
    }
    bool failed = ferror(file);
    fclose(file);
    if (failed) cr_assert_fail("cannot read %s", path);
    return buffer_text(&contents);
}
