/* The rows of several buckets, each row taken once. Call these once every index that shares the
 * row space has been built. */
#ifndef SIM_PREVIEW_ROW_SETS_H
#define SIM_PREVIEW_ROW_SETS_H

#include "sim/preview/index.h"

typedef VECTOR(struct indexed_bucket *) bucket_list;

/* The buckets with rows that the result gives, each once. */
bucket_list buckets_given(const struct config_index *index, const struct request_result *result,
                          struct arena *arena);

/* The list may not hold a bucket twice, and its order changes. */
int64_t rows_count(struct row_space *space, bucket_list *buckets);

/* At most `most` rows that lie in `buckets` and in none of `others`, by table and id. */
synced_row_list rows_apart(struct row_space *space, const bucket_list *buckets,
                           const bucket_list *others, size_t most, struct arena *arena);

#endif
