/* The first thing found wrong with a config. Later complaints are dropped, so the code that reads
 * and compiles a config may carry on with a stand-in, and need only check where work would grow. */
#ifndef CORE_RULES_DIAGNOSIS_H
#define CORE_RULES_DIAGNOSIS_H

#include "core/base/map.h"
#include "core/rules/config_warning.h"
#include "core/rules/sql.h"
#include "core/rules/yaml_tree.h"

struct diagnosis {
    struct arena *arena;
    struct error *error;
    bool failed;
    size_t tokens; /* Of SQL so far, with CTEs and subqueries expanded. */
    warning_list warnings;
    struct map warned; /* A CTE is parsed at each use, but warned of once. */
};

void refuse_node(struct diagnosis *diagnosis, const struct node *node, const char *format, ...)
    PRINTF_LIKE(3);

/* The message ends with a line of the SQL, and carets under the span. */
void refuse_sql(struct diagnosis *diagnosis, struct sql_span span, const char *format, ...)
    PRINTF_LIKE(3);

/* Refuses with `unsupported`: the service accepts this, and bucketsim does not follow it. */
void refuse_unsupported_sql(struct diagnosis *diagnosis, struct sql_span span, const char *why);

/* These keep the first CONFIG_MAX_WARNINGS. `yaml` is the file that holds the node. */
void warn_node(struct diagnosis *diagnosis, struct text yaml, const struct node *node,
               const char *format, ...) PRINTF_LIKE(4);
void warn_sql(struct diagnosis *diagnosis, struct sql_span span, const char *format, ...)
    PRINTF_LIKE(3);

/* Refuses once the config has too many. */
void count_tokens(struct diagnosis *diagnosis, struct sql_span span, size_t tokens);

static inline enum status diagnosis_status(const struct diagnosis *diagnosis)
{
    return diagnosis->failed ? STATUS_REFUSED : STATUS_OK;
}

#endif
