/* Reaching a MongoDB server, with errors that say what to do and never hold a password. */
#ifndef BACKENDS_MONGODB_CONNECTION_H
#define BACKENDS_MONGODB_CONNECTION_H

#include <mongoc/mongoc.h>

#include "core/base/doc.h"

bool mongodb_is_uri(const char *spec);

/* Gives a client whose server has answered, or fails within five seconds: STATUS_BAD_INPUT for a
 * malformed URI, else STATUS_ENVIRONMENT. With `needs_transactions` it also waits for an
 * election to end. It writes nothing. End it with mongoc_client_destroy(). */
enum status mongodb_connect(const char *uri, bool needs_transactions, mongoc_client_t **client,
                            struct error *error);

/* STATUS_ENVIRONMENT: "MongoDB failed while DOING: the driver's message". */
enum status mongodb_failure(const char *doing, const bson_error_t *cause, struct error *error);

/* STATUS_ENVIRONMENT once the user has interrupted, so that a long step ends early. */
enum status mongodb_heed_interrupt(struct error *error);

enum { MONGODB_TAG_BYTES = 25 };

/* Gives a part for the names of scratch databases that no other process has. */
void mongodb_unique_tag(char tag[MONGODB_TAG_BYTES]);

static inline struct text text_of_bson(const bson_t *document)
{
    return (struct text){(const char *)bson_get_data(document), document->len};
}

/* Points `view` at the document's bytes, and returns `view`. It needs no bson_destroy(). */
static inline const bson_t *bson_view(bson_t *view, struct text document)
{
    REQUIRE(bson_init_static(view, (const uint8_t *)document.data, document.size));
    return view;
}

#endif
