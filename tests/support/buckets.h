/* Bucket storage for tests, written and shown in a short notation:
 *
 *     [a@10 R(b)@20 M@30]t40 [C@50]
 *
 * is two documents: a PUT of row a, a REMOVE of row b and a MOVE under target_op 40; and a CLEAR.
 * An op's checksum is 7 times its id, and a row's data is {"id":"a"}. */
#ifndef TESTS_SUPPORT_BUCKETS_H
#define TESTS_SUPPORT_BUCKETS_H

#include "core/bucket/chunk.h"
#include "core/bucket/compactor.h"
#include "core/bucket/state.h"
#include "tests/support/fixture.h"

#define TEST_SOURCE_TABLE TEXT("\0\0\0\0\0\0\0\0\0\0\0\1")
#define GLOBAL_BUCKET ((struct bucket_id){1, 1, TEXT("global.1.1[]")})

/* Empties an open fixture, and creates the collections of stream 1 and its definitions 1 to 3. */
void buckets_begin(struct fixture *fixture, enum profile profile);

/* An op of table `items`, not yet encoded. A MOVE or CLEAR takes no row. */
struct op test_op(struct fixture *fixture, enum op_kind kind, int64_t id, struct text row);

/* Each stores documents as they are given, sound or not, and counts them in the bucket's state. */
void bucket_store_ops(struct fixture *fixture, struct bucket_id bucket, struct op *ops,
                      size_t count, int64_t target);
void bucket_store(struct fixture *fixture, struct bucket_id bucket, const char *notation);

chunk_list bucket_chunks(struct fixture *fixture, struct bucket_id bucket);
op_list bucket_ops(struct fixture *fixture, struct bucket_id bucket);
const char *bucket_shown(struct fixture *fixture, struct bucket_id bucket);
struct bucket_state bucket_state_of(struct fixture *fixture, struct bucket_id bucket);

/* Runs a compaction of stream 1 to its end. */
void buckets_compact(struct fixture *fixture, enum compact_mode mode, int64_t checkpoint,
                     int64_t max_op, int64_t now_ms);

#endif
