/* The forms of YAML in which people write sync configs. */
#ifndef SIM_CHECK_REFERENCE_OUTLINE_H
#define SIM_CHECK_REFERENCE_OUTLINE_H

#include "core/base/vector.h"

struct outline {
    const char *key;  /* Null unless it is in a map. */
    const char *text; /* Null for a map or a list. Its lines are never folded. */
    VECTOR(struct outline *) children;
};

/* The YAML must be valid. Null if it has a form that is unknown here, such as a tag. */
const struct outline *outline_read(struct arena *arena, const char *yaml);
/* A field that is not there has no text and no children. */
const struct outline *outline_field(const struct outline *map, const char *key);

#endif
