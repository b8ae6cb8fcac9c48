/* State shared by the format readers during one call of dump_read(). */
#ifndef SIM_DATA_DUMP_READING_H
#define SIM_DATA_DUMP_READING_H

#include "sim/data/dump/census.h"
#include "sim/host/input.h"
#include "sim/host/terminal.h"

/* MongoDB's limit on a document, plus the 16 KiB that it allows internally. */
enum { DUMP_DOCUMENT_MAX_BYTES = (16 << 20) + (16 << 10) };

struct reading {
    const struct dump_request *request;
    struct dump_visitor *visitor;
    struct error *error;
    struct arena arena;
    struct hasher *hasher;
    struct buffer retyped, repaired, reordered, listing_key;

    /* The first place found to hold storage. A second place is refused as another installation. */
    struct text home_folder, home_database;

    struct dump_census *census;
    enum { MADE_BY_HAND, MADE_BY_MONGODUMP, MADE_BY_SERVER } maker; /* Who chose the collections. */
    struct map listed; /* Every collection with a storage name, in any folder or database. */
    struct map starts; /* The origins of unnamed files, by their first document. */

    struct progress progress;
    int64_t total_bytes, finished_bytes; /* Of the files; the total is 0 if it is not known. */
    int64_t next_look;                   /* When to next check progress and Ctrl-C, in bytes. */
};

/* Where the documents that follow come from. */
struct origin {
    struct text folder, database, collection;
    bool is_named;             /* Whether the collection's name says what it holds. */
    struct collection_key key; /* Set if `is_named`. */
    bool has_storage;
    bool is_foreign; /* Skip this origin's remaining documents. */
    bool is_copy;    /* Skipped because it holds another collection's documents. */

    /* A second file of one collection is read only to compare its digest with the first's. */
    bool is_second;
    const struct origin *same_start; /* The first file, if matched by content and not by name. */
    uint64_t digest;
};

bool collection_is_named(struct text name, struct collection_key *key);
bool name_resembles_storage(struct text name);
struct origin origin_of(const struct reading *reading, struct text folder, struct text database,
                        struct text collection);
/* For a name that MongoDB gave. The origin is listed if the name is ours, and foreign if not. */
struct origin origin_in_database(struct reading *reading, struct text folder, struct text database,
                                 struct text collection);

/* Call for all of a database's collections before reading any, so that copies are recognised. */
void reading_list(struct reading *reading, const struct origin *origin);
bool reading_has_listed(struct reading *reading, struct text folder, struct text database,
                        struct collection_key key);
/* Gives the census the collections of the database that was found to hold storage. */
void reading_count_collections(struct reading *reading);

/* Checks a document, tells its kind, and hands it on. If it is `untyped`, its small integers were
 * read from JSON that did not give their width. On STATUS_BAD_INPUT, `*offset` is the trouble's
 * place in the document. */
enum status reading_take(struct reading *reading, struct origin *origin, struct text bson,
                         bool untyped, size_t *offset);
/* Moves the progress bar, and fails if the user has interrupted. */
enum status reading_advance(struct reading *reading, int64_t bytes_of_this_file);
enum status reading_refuse_postgres(struct error *error);

/* Writes the document with the integer types that the service stores. */
struct text dump_retype(struct buffer *out, struct hasher *hasher, enum dump_kind kind,
                        struct text document);

enum status read_folder(struct reading *reading, const char *path);
enum status read_lone_file(struct reading *reading, const char *path);
enum status read_file(struct reading *reading, const char *path, struct origin *origin);
enum status read_bson_file(struct reading *reading, struct input *input, struct origin *origin);
enum status read_archive(struct reading *reading, struct input *input, struct origin *file);
enum status read_json_file(struct reading *reading, struct input *input, struct origin *origin);
enum status read_server(struct reading *reading);

#endif
