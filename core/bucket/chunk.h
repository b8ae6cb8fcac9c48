/* A chunk: the stored document that holds a run of one bucket's ops. */
#ifndef CORE_BUCKET_CHUNK_H
#define CORE_BUCKET_CHUNK_H

#include "core/bucket/name.h"
#include "core/bucket/op.h"
#include "core/store/store.h"

/* Op ids start at 1, so 0 stands for a null `target_op`. */
enum { NO_TARGET = 0 };

/* A view of one document. */
struct chunk {
    struct text document;
    struct text bucket;
    int64_t first, last;           /* `min_op` and `_id.o` */
    int64_t checksum, count, size; /* The checksum is not wrapped. */
    int64_t target;
    bool has_clear_op;
    bool is_object;  /* The service would keep the ops in object storage: see objects.h. */
    struct text ops; /* The array; no value if the document was read without it. */
};

typedef VECTOR(struct chunk) chunk_list;

struct chunk chunk_view(struct text document);

/* Appends views of the chunk's ops. STATUS_BAD_INPUT if one of them is malformed. */
enum status chunk_ops(const struct chunk *chunk, op_list *ops, struct error *error);

/* Makes a document of one or more encoded ops, in the order given. It is an object if its `size`
 * calls for that. */
struct chunk chunk_build(const struct context *context, struct text bucket, const struct op *ops,
                         size_t count, int64_t target, struct arena *arena);

/* The same for the ops of these chunks, without decoding any. For profile current, and chunks that
 * have ops and are not objects. */
struct chunk chunks_join(const struct context *context, const chunk_list *chunks, int64_t target,
                         struct arena *arena, struct arena *scratch);

/* A document with only the key, which is enough to delete by. */
struct text chunk_key_document(struct text bucket, int64_t last, struct arena *arena);

/* Whether `count` ops of so many encoded bytes stay within `document_max_bytes`. */
bool chunk_fits(const struct context *context, struct text bucket, size_t count, int64_t bytes);

/* How many of these encoded ops go into the next chunk: at least one, and then as many as keep the
 * chunk's weight within `chunk_bytes` and its BSON within `document_max_bytes`. */
size_t chunk_length(const struct context *context, const struct bucket_id *bucket,
                    const struct op *ops, size_t count);

/* The keys of a bucket's documents whose last op lies in (after, through]. */
struct key_range chunk_range(struct text bucket, int64_t after, int64_t through);

/* A scan of the bucket's chunks in one range, which is borrowed. */
static inline struct scan chunk_scan(const struct bucket_id *bucket, const struct key_range *range)
{
    return (struct scan){
        .collection = bucket_data_collection(bucket), .ranges = range, .range_count = 1};
}

/* Reads the first chunk whose last op is above `after`. If there is none, `document` is null. */
enum status chunk_first_after(struct context *context, const struct bucket_id *bucket,
                              int64_t after, struct arena *arena, struct chunk *chunk);

#endif
