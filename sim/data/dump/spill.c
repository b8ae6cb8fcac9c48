#include "sim/data/dump/spill.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/number.h"
#include "sim/host/environment.h"

enum { USUAL_MEMORY_BYTES = 4 << 20 };

static enum status failure(struct error *error, const char *action)
{
    return error_set(error, STATUS_ENVIRONMENT,
                     "cannot %s a temporary file in %s: %s; TMPDIR can name another folder", action,
                     temporary_folder(), strerror(errno));
}

static enum status make_file(struct spill *spill, struct error *error)
{
    struct buffer path = {0};
    buffer_format(&path, "%s/bucketsim-XXXXXX", temporary_folder());
    buffer_text(&path);
    spill->descriptor = mkstemp(path.data);
    spill->has_file = spill->descriptor >= 0;
    enum status status = spill->has_file ? STATUS_OK : failure(error, "make");
    if (spill->has_file) unlink(path.data);
    buffer_free(&path);
    return status;
}

enum status spill_append(struct spill *spill, const void *bytes, size_t size, struct error *error)
{
    struct buffer *newest = &spill->newest;
    buffer_append(newest, (struct text){bytes, size});
    if (newest->size < (spill->memory_bytes ? spill->memory_bytes : USUAL_MEMORY_BYTES))
        return STATUS_OK;

    enum status status = spill->has_file ? STATUS_OK : make_file(spill, error);
    for (size_t done = 0; status == STATUS_OK && done < newest->size;) {
        ssize_t count =
            pwrite(spill->descriptor, newest->data + done, newest->size - done, spill->file_size);
        if (count <= 0) return failure(error, "write");
        done += (size_t)count;
        spill->file_size += count;
    }
    newest->size = 0;
    return status;
}

enum status spill_read(const struct spill *spill, int64_t offset, void *bytes, size_t size,
                       struct error *error)
{
    REQUIRE(offset >= 0 && offset + (int64_t)size <= spill_size(spill));
    size_t in_file = min_size(size, (size_t)max_i64(spill->file_size - offset, 0));
    if (in_file && pread(spill->descriptor, bytes, in_file, offset) != (ssize_t)in_file)
        return failure(error, "read");
    if (in_file < size)
        memcpy((char *)bytes + in_file, spill->newest.data + max_i64(offset - spill->file_size, 0),
               size - in_file);
    return STATUS_OK;
}

void spill_empty(struct spill *spill)
{
    spill->file_size = 0;
    spill->newest.size = 0;
}

void spill_close(struct spill *spill)
{
    if (spill->has_file) close(spill->descriptor);
    buffer_free(&spill->newest);
}
