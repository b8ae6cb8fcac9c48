/* --update: quotes the reserved words that a scenario's own configs use as names. The service
 * refuses `AS user`, and the only repair is `AS "user"`. */
#ifndef SIM_RUN_RESERVED_WORDS_H
#define SIM_RUN_RESERVED_WORDS_H

#include "sim/scenario/scenario.h"

/* The scenario's text with those words quoted, and every other byte as it was. A config in another
 * file is left alone, and so is one whose refusal the scenario expects. */
struct text scenario_quote_reserved_words(const struct scenario *scenario, struct arena *arena);

#endif
