/* A config's text, before and after the YAML parser sees it. */
#ifndef CORE_RULES_YAML_TEXT_H
#define CORE_RULES_YAML_TEXT_H

#include "core/base/error.h"

/* A copy of the file, if it is UTF-8 and not too large. */
enum status yaml_decode(struct arena *arena, struct text file, struct text *text,
                        struct error *error);

/* Refuses text on which the parser would spend too long before it gives anything to count. */
enum status yaml_check_effort(struct arena *arena, struct text text, struct error *error);

/* A copy with spaces for the tabs that indent an empty line or a comment. */
struct text yaml_without_idle_tabs(struct arena *arena, struct text text);

/* The value of a valid scalar in single quotes. `start` lies just after the opening quote. */
struct text yaml_single_quoted(struct arena *arena, const char *start);

/* What a person should do about a syntax error on that line, or null. */
const char *yaml_advice(struct text text, int line);

/* Refuses with `invalid-config` at that place. */
enum status config_refuse(struct error *error, int line, int column, struct text message);

#endif
