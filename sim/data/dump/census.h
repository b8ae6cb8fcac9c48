/* What a dump holds as a whole: which collections it has, which of them are missing, which streams
 * the service is deleting, and what the reader passed over. */
#ifndef SIM_DATA_DUMP_CENSUS_H
#define SIM_DATA_DUMP_CENSUS_H

#include "core/base/map.h"
#include "sim/data/dump/dump.h"

/* Names a collection. Both numbers are 0 for one that all streams share. Ops of either form have
 * the kind DUMP_CHUNK. The struct is used as a map's key, so it has no padding. */
struct collection_key {
    int64_t kind, stream, definition;
};

/* A zeroed census is ready for dump_read(). It must not move. */
struct dump_census {
    struct arena arena;
    struct map collections; /* Those that the dump has, even if they are empty. */
    struct map definitions; /* Of struct definition_tally, by stream and definition. */
    struct map streams;     /* By stream: its document of sync_rules. */
    struct map configs;     /* By config id: its `rule_mapping.definitions`. */
    struct map indexes;     /* By config id: its `rule_mapping.parameter_indexes`. */
    struct map references;  /* Kept by references.c. */
    unsigned kinds;         /* DUMP_KIND_BIT() of each kind that has a document. */

    bool is_whole;        /* The dump is a whole database, so a missing collection is lost. */
    bool has_oplog;       /* mongodump --oplog made it. */
    bool lacks_snapshot;  /* A live server was read while it could change. */
    size_t passed_over;   /* Skipped files and collections that look like storage. */
    struct buffer passed; /* The first few of their names. */
};

void census_free(struct dump_census *census);

/* Whether absence from this collection means loss: the dump has it, or is a whole database. */
bool census_covers(const struct dump_census *census, struct collection_key collection);
/* The collection that holds a definition's ops or states. Before version 3 the definition is 0. */
struct collection_key collection_key_of(enum dump_kind kind, int64_t stream, int64_t definition);
/* A key for exactly this collection. All of a stream's source records share one ordinary key. */
struct collection_key collection_key_of_name(struct text name);
/* Whether the service still writes to this parameter index. Before version 3 the index is 0. */
bool census_uses_index(const struct dump_census *census, int64_t stream, int64_t index);
/* Whether the service is deleting this definition's buckets, one collection after another. Its
 * states and ops need not agree then. */
bool census_is_clearing(const struct dump_census *census, int64_t stream, int64_t definition);
bool census_has_stopped(const struct dump_census *census, int64_t stream);
/* Whether the service keeps a state for each bucket of the stream, and all of them are gone. */
bool census_lost_states(const struct dump_census *census, int64_t stream, int64_t definition);
/* Whether the dump should have documents of this kind for that definition, and has none at all. */
bool census_lost_kind(const struct dump_census *census, enum dump_kind kind, int64_t stream,
                      int64_t definition);
/* STATUS_BAD_INPUT if bucket states exist, but the collection of their ops is empty or lost. */
enum status census_check_ops(const struct dump_census *census, struct error *error);

typedef VECTOR(const char *) sentence_list;
/* Adds notes on how the dump was read. Notes that name files are added only `with_names`. */
void census_add_notes(const struct dump_census *census, bool with_names, struct arena *arena,
                      sentence_list *notes);

/* For the readers. */
void census_add_collection(struct dump_census *census, struct collection_key collection);
void census_add_document(struct dump_census *census, const struct dump_document *document);
void census_pass_over(struct dump_census *census, struct text name);

#endif
