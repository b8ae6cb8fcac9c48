/* Runs the steps of one querier. A path is one way through them: a result for each lookup, and an
 * element for each array. */
#ifndef CORE_RULES_QUERIER_PATHS_H
#define CORE_RULES_QUERIER_PATHS_H

#include "core/base/map.h"
#include "core/rules/client_request.h"
#include "core/rules/compiled.h"
#include "core/rules/scalar.h"

typedef const struct binding **path; /* A binding for each step. */
typedef VECTOR(path) path_list;

/* One serves a whole request, so that storage is asked once for each lookup and key. */
struct path_finder {
    struct scalar_scope scope;
    struct arena *arena;
    const struct request *request;
    struct map results, bindings;
    struct buffer key;
    enum status status; /* Of `request->lookup`. */
    size_t held_steps;  /* The summed length of all paths so far, which stay in the arena. */

    /* Unless null, the service would fail the whole request, on an expression of this stream. */
    const char *failure;
    struct text failed_stream;

    const struct stream_definition *stream; /* The caller sets it before it runs a querier. */
    const struct querier *querier;
    path path;
};

bool querier_makes_lookups(const struct querier *querier);

struct path_finder path_finder_new(struct arena *arena, const struct request *request);

static inline bool path_finder_has_failed(const struct path_finder *finder)
{
    return finder->status != STATUS_OK || finder->scope.unsupported || finder->failure;
}

/* The paths through all steps, each of which leads to a bucket. */
path_list paths_to_buckets(struct path_finder *finder, const struct querier *querier);

/* The paths through only those steps that the step at `index` takes its keys from. With `repeats`,
 * an element that is twice in an array gives two paths. */
path_list paths_to_lookup(struct path_finder *finder, const struct querier *querier, size_t index,
                          bool repeats);

/* Whether the array of that step has an element that passes the step's filters, and is fit for a
 * key. */
bool paths_cross_array(struct path_finder *finder, const struct querier *querier, size_t index);

/* Whether the request passes those filters of the querier that read no step. */
bool paths_may_start(struct path_finder *finder, const struct querier *querier);

/* The keys on a path that was just found. Null unless each is fit for a key. */
struct value *path_keys(struct path_finder *finder, path found, const expr_list *keys,
                        bool null_is_key);

/* How many results the lookup has under a key from lookup_key(). */
size_t lookup_result_count(struct path_finder *finder, const struct definition *lookup,
                           struct text key);

#endif
