/* Reading the JSON files of recorded data. */
#ifndef TESTS_SUPPORT_RECORDED_H
#define TESTS_SUPPORT_RECORDED_H

#include <jansson.h>

#include "core/base/text.h"

/* A file under recorded/. The caller releases it. */
json_t *recorded_load(struct arena *arena, const char *name);

const char *recorded_string(const json_t *object, const char *name);  /* Or null. */
struct text recorded_json(struct arena *arena, const json_t *json);   /* No value for null. */
struct text recorded_bson(struct arena *arena, const json_t *object); /* As extended JSON. */

#endif
