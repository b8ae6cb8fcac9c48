/* A user's token: a JWT whose claims are read, and whose signature is not checked. */
#ifndef SIM_TOOLS_SERVE_TOKEN_H
#define SIM_TOOLS_SERVE_TOKEN_H

#include "core/base/error.h"

struct token {
    struct text user;   /* The claim `sub`. */
    struct text claims; /* JSON. */
    double expires_at;  /* In seconds since 1970. Infinite if there is no `exp`. */
};

/* What follows "Token " or "Bearer " in an Authorization header. The header may be null, and there
 * is then no value, as for any other scheme. */
struct text credentials_in(const char *authorization);

/* Refuses with the service's own code. The token lies in `arena`. */
enum status token_read(const char *authorization, double now, struct arena *arena,
                       struct token *token, struct error *error);

#endif
