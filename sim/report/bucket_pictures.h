/* Follows the reads and writes of buckets, and draws their documents as ranges of op ids in HTML.
 */
#ifndef SIM_REPORT_BUCKET_PICTURES_H
#define SIM_REPORT_BUCKET_PICTURES_H

#include "core/base/map.h"
#include "sim/report/scans.h"

/* Zeroed, it is ready for use. */
struct bucket_pictures {
    struct arena arena;
    struct map buckets; /* By instance and name. */
    VECTOR(struct pictured_bucket *) changed;
};

/* `scans` must have seen the event. */
void bucket_pictures_see(struct bucket_pictures *pictures, const struct run_event *event,
                         const struct scans *scans);
/* Draws the buckets that were read or changed since the last call, with this actor's cursor. */
void bucket_pictures_draw(struct bucket_pictures *pictures, const struct actor *actor,
                          struct buffer *out);
/* The CSS that gives all the pictures of one bucket one scale, which is known only at the end. */
void bucket_pictures_write_scales(const struct bucket_pictures *pictures, struct buffer *out);
void bucket_pictures_free(struct bucket_pictures *pictures);

#endif
