/* Keeps the passwords of URIs out of all output. The URI that a message quotes is often one that
 * was misspelt, so nothing here relies on a well-formed one. */
#ifndef CORE_BASE_PASSWORDS_H
#define CORE_BASE_PASSWORDS_H

#include "core/base/buffer.h"

/* Overwrites the password and the options of each URI with stars. Columns stay in place. */
void passwords_hide(char *string);
/* The same for a copy, which replaces what the buffer held. */
struct text passwords_hidden(struct buffer *copy, struct text text);
/* Whether the text has a well-formed URI with credentials, or with an option that holds a secret.
 */
bool passwords_in_uri(struct text text);
/* For text that was given as one URI: appends it without its credentials and its options. */
void passwords_remove(struct buffer *out, const char *uri);

#endif
