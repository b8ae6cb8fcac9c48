/* YAML 1.2's core schema, which libfyaml leaves to its caller. */
#ifndef CORE_RULES_YAML_SCALAR_H
#define CORE_RULES_YAML_SCALAR_H

#include "core/rules/yaml_tree.h"

/* Sets `type` and `number` from the scalar's text and tag. A plain scalar has no quotes, and no
 * `|` or `>`. */
void scalar_resolve(struct arena *arena, struct node *scalar, bool is_plain);

#endif
