/* Source records and parameter entries refer to each other, and ops refer to source records. If
 * such references lead to a collection that holds nothing, that collection has been lost. */
#ifndef SIM_DATA_DUMP_REFERENCES_H
#define SIM_DATA_DUMP_REFERENCES_H

#include "sim/data/dump/census.h"

/* Takes a source record or a parameter entry. */
void references_add(struct dump_census *census, const struct dump_document *document);

/* Whether the dump should hold this source table's records, and holds none. If so, `name` gets the
 * collection's name. For storage version 3 and later. */
bool references_lack_records(const struct dump_census *census, int64_t stream, struct text table,
                             char name[COLLECTION_NAME_BYTES]);

/* Adds the name of each lost collection that a live lookup depends on. */
void references_find_lost(const struct dump_census *census, struct arena *arena,
                          sentence_list *names);

#endif
