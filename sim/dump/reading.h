/* One call of dump_read(), as the readers of each form share it. */
#ifndef SIM_DUMP_READING_H
#define SIM_DUMP_READING_H

#include "sim/dump/dump.h"
#include "sim/dump/input.h"
#include "sim/host/terminal.h"

/* MongoDB's limit, and the little more that it allows itself. */
enum { DUMP_DOCUMENT_MAX_BYTES = (16 << 20) + (16 << 10) };

struct reading {
    const struct dump_request *request;
    struct dump_visitor *visitor;
    struct error *error;
    struct arena arena;
    struct hasher *hasher;
    struct buffer retyped, repaired, reordered;

    /* The first place found to hold storage. Two would be two installations. */
    struct text home_folder, home_database;

    int64_t documents; /* Of storage, so far. */

    struct progress progress;
    int64_t total_bytes, finished_bytes; /* Of the files; the total is 0 if it is not known. */
    int64_t next_look;                   /* At the clock and the interrupt flag. */
};

/* Where the documents that follow come from. */
struct origin {
    struct text folder, database, collection;
    bool is_named;       /* Whether the collection's name says what it holds. */
    enum dump_kind kind; /* If so. DUMP_CHUNK stands for ops of either form. */
    bool has_ours;
    bool is_foreign; /* Another database, or its first document was none of ours. */
};

struct origin origin_of(const struct reading *reading, struct text folder, struct text database,
                        struct text collection);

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

enum status read_bson_file(struct reading *reading, struct input *input, struct origin *origin);
enum status read_archive(struct reading *reading, struct input *input);
enum status read_json_file(struct reading *reading, struct input *input, struct origin *origin);
enum status read_server(struct reading *reading);

#endif
