/* Shared by the compilers of the three dialects. */
#ifndef CORE_RULES_COMPILER_H
#define CORE_RULES_COMPILER_H

#include "core/base/map.h"
#include "core/rules/compiled.h"
#include "core/rules/diagnosis.h"
#include "core/rules/sql_print.h"

struct compiler {
    struct diagnosis diagnosis;
    struct arena *arena;
    struct rules *rules;
    size_t weight;                       /* Of the branches so far. */
    struct map shared[DEFINITION_KINDS]; /* Definitions by behaviour, in edition 3. */
};

void compile_stream(struct compiler *compiler, const struct config_stream *config);
void compile_edition_2_stream(struct compiler *compiler, const struct config_stream *config);
void compile_legacy_bucket(struct compiler *compiler, const struct config_bucket *config);

/* A branch is terms that must all hold. A term is a link, or else it reads at most one `from` or
 * only the request. */
typedef VECTOR(expr_list) branch_list;

/* Rewrites the filter as an OR of ANDs. No filter is one empty branch; a refusal is none. */
branch_list filter_branches(struct compiler *compiler, const struct select *select);
bool term_is_link(const struct expr *term);

/* A table's side of some links, and what stands on their other side. */
struct key {
    struct expr *row;
    expr_list sources;
};

typedef VECTOR(struct key) key_list;

/* Gives the key, which is an earlier one if that has the same `row`. */
const struct key *key_list_add(key_list *keys, struct expr *row, struct expr *source);

struct evaluator *evaluator_new(struct compiler *compiler, const struct from *from,
                                const struct select *select);
void evaluator_add_filter(struct compiler *compiler, struct evaluator *evaluator,
                          struct expr *term);

/* For a key that the service works out and then leaves out of the bucket's name. It must not be
 * null, and the row is put once for each of its values. */
void evaluator_add_unused_key(struct compiler *compiler, struct evaluator *evaluator,
                              struct expr *key);

/* A definition gathers its evaluators, and then joins the rules in one of two ways. */
struct definition *definition_new(struct compiler *compiler, enum definition_kind kind,
                                  struct text name);
void definition_publish(struct compiler *compiler, struct definition *definition);
/* As in edition 3: evaluators are a set, and an earlier definition with the same set stands in. */
const struct definition *definition_share(struct compiler *compiler, struct definition *definition);

struct stream_definition *stream_definition_new(struct compiler *compiler, struct text name,
                                                bool auto_subscribe);

/* Add the lookups' steps in order, and the checks and keys; then finish, which adds the steps for
 * json_each and moves each check to the first point where it can be judged. */
struct querier *querier_new(struct compiler *compiler, int priority);
void querier_finish(struct compiler *compiler, struct querier *querier);

#endif
