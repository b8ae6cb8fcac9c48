/* The values that a request leaves out, and giving them one. */
#ifndef SIM_PREVIEW_CHOICES_H
#define SIM_PREVIEW_CHOICES_H

#include "core/rules/expr.h"
#include "core/rules/scalar.h"

/* Whether the node reads a member of a request's JSON, at any depth. */
bool reads_member(const struct expr *node);

/* Gives that member this value in the scope's parameters. */
void choose_member(struct scalar_scope *scope, const struct expr *node, struct bson_item value);

typedef VECTOR(struct bson_item) item_list;

/* Adds what a client might send so that an expression of it comes to `value`: the value, its text,
 * and an array of it. */
void add_spellings(item_list *spellings, struct value value);

/* The JSON object as BSON. No value is an empty object. */
struct text request_document(struct arena *arena, struct text json);
struct text request_json(struct arena *arena, struct text document);

/* The token's JSON without its `sub`. */
struct text claims_of(struct arena *arena, struct text token);
/* Appends --FLAG 'NAME{JSON}', quoted for a shell. */
void write_flag(struct buffer *out, const char *flag, struct text name, struct text json);

#endif
