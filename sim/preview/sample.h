/* Makes up rows for a config's tables, from what its queries mention. Ids, users and foreign keys
 * are all drawn from the same few words, so that joins and subqueries find matches. */
#ifndef SIM_PREVIEW_SAMPLE_H
#define SIM_PREVIEW_SAMPLE_H

#include "sim/host/random.h"
#include "sim/preview/queries.h"

enum { SAMPLE_WORDS = 5 };
struct text sample_word(size_t index);

/* Adds a table for each that the queries read, with a row for each of the first `words`. */
void sample_tables(const query_list *queries, size_t words, struct random *random,
                   struct dataset *dataset);

struct bson_item sample_array_of(struct arena *arena, struct bson_item element);

/* A BSON document with a word for each member of these parameters that the stream's queries read,
 * but for the user's id. The word is in an array if they read one. A `stream` with no value stands
 * for all. */
struct text sample_parameters(const query_list *queries, enum parameters source, struct text stream,
                              size_t words, struct random *random, struct arena *arena);

#endif
