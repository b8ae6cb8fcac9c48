/* Reads a date as the service does, which is as JavaScript's Date does on Node. */
#ifndef CORE_RULES_DATE_TEXT_H
#define CORE_RULES_DATE_TEXT_H

#include "core/base/text.h"

enum { MINUTE_MS = 60 * 1000, DAY_MS = 24 * 60 * MINUTE_MS };

/* Milliseconds since 1970. Text that does not end in Z or in an offset like +02:00 is in UTC. */
bool date_text_parse(struct arena *arena, struct text text, int64_t *time_ms);

int64_t days_since_1970(int64_t year, int64_t month, int64_t day);

#endif
