/* A scenario may hold a MongoDB URI, and messages quote scenarios. */
#ifndef CORE_BASE_PASSWORDS_H
#define CORE_BASE_PASSWORDS_H

#include "core/base/buffer.h"

/* Overwrites the password and the options of each such URI with stars. Columns stay in place. */
void passwords_hide(char *string);
/* The same for a copy, which replaces what the buffer held. */
struct text passwords_hidden(struct buffer *copy, struct text text);

#endif
