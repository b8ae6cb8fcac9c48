/* Reads the JSON of requests. Each failure is bad input, with a message for the client. */
#ifndef SIM_TOOLS_SERVE_FIELDS_H
#define SIM_TOOLS_SERVE_FIELDS_H

#include "core/base/doc.h"
#include "core/base/error.h"

/* Reads a JSON object as a BSON document. `what` names the text in a message. */
enum status json_object_read(struct text json, const char *what, struct arena *arena,
                             struct text *document, struct error *error);
/* Compact JSON, as `client` and `subscribe` keep it. No value gives `{}`. */
struct text json_object_text(struct arena *arena, struct text document);

/* Keeps the first complaint, so that a reader can take all its fields and then look once. */
struct fields {
    struct error *error;
    enum status status;
};

void fields_complain(struct fields *fields, const char *name, const char *expected);
/* A string, a document, an array or a bool. An optional field that is missing or null, and any
 * field of another type, is given as a missing item. */
struct bson_item field_optional(struct fields *fields, struct text object, const char *name,
                                enum bson_item_type type);
struct bson_item field_required(struct fields *fields, struct text object, const char *name,
                                enum bson_item_type type);
/* An element of the array `name`, which must be an object. */
struct text field_element(struct fields *fields, struct bson_item element, const char *name);
/* A 64-bit id of at least `least`, which is sent as a string or a number. */
int64_t field_id(struct fields *fields, struct text object, const char *name, int64_t least);

#endif
