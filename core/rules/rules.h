/* A compiled sync config: the definitions that storage gives ids to. Rules know no ids. */
#ifndef CORE_RULES_RULES_H
#define CORE_RULES_RULES_H

#include "core/base/context.h"
#include "core/base/map.h"
#include "core/rules/config.h"

/* What a scenario deploys when it names no config. */
#define DEFAULT_CONFIG_YAML                                                                        \
    "bucket_definitions:\n  global:\n    data:\n      - SELECT * FROM \"%\"\n"

enum definition_kind { DEFINITION_BUCKET, DEFINITION_LOOKUP, DEFINITION_EVENT };
enum { DEFINITION_KINDS = 3 };

/* The choices of the knob `event_equality`, in its order. */
enum event_mode { EVENTS_DRAFT, EVENTS_LATER };
enum { EVENT_MODES = 2 };

struct definition {
    enum definition_kind kind;
    size_t index;                        /* Its place among those of its kind. */
    struct text name;                    /* Ends in a NUL. */
    VECTOR(struct table_pattern) tables; /* Each once, in order of first use. */
    VECTOR(struct evaluator *) evaluators;

    struct text behaviour[EVENT_MODES]; /* Equal for definitions that behave alike. */
    const char *lost_in_storage;        /* Static: what the service cannot store, or null. */
    bool filters_are_optional; /* An event before edition 3: the later mode ignores them. */
};

typedef VECTOR(struct definition *) definition_list;

struct rules {
    const struct config *config;                   /* Text, edition, storage version, options. */
    definition_list definitions[DEFINITION_KINDS]; /* In compiled order. */
    struct map by_name[DEFINITION_KINDS];
    struct map by_table[DEFINITION_KINDS];      /* See table_index.h. */
    VECTOR(struct stream_definition *) streams; /* Legacy definitions too. */
    warning_list warnings;                      /* In the order of the file. */
};

const char *definition_kind_name(enum definition_kind kind); /* bucket, lookup or event */

const struct definition *rules_find(const struct rules *rules, enum definition_kind kind,
                                    struct text name); /* Or null. */

bool definition_reads(const struct definition *definition, struct text source_table);

/* Whether a deploy lets `fresh` keep the id of `stored`: the same kind, name and behaviour. Like
 * the service, it says no for a definition that does not survive storage, even against itself. */
bool definition_equal(const struct definition *stored, const struct definition *fresh,
                      enum event_mode mode);
/* The same without that defect: whether the two may stand under one id. */
bool definition_same(const struct definition *a, const struct definition *b, enum event_mode mode);

/* Equal for definitions that differ at most in name, in the order of operands and columns, and in
 * naming the default schema. The service overlooks none of that in a bucket or a lookup. */
struct text definition_essence(struct arena *arena, const struct definition *definition);

/* Compiles into the arena. Refuses with `invalid-config`, the line and column in the YAML, and a
 * message whose later lines show the SQL with a caret. */
enum status rules_compile(struct arena *arena, struct text yaml, const struct rules **rules,
                          struct error *error);

/* Refuses what only the other event mode allows. For a deploy: a stored config always loads. */
enum status rules_check_events(const struct rules *rules, enum event_mode mode,
                               struct error *error);

/* rules_compile() through `context->rules_cache`. One text gives one pointer, which stays valid
 * until the cache is next trimmed: so for a whole run. */
enum status rules_load(struct context *context, struct text yaml, const struct rules **rules);

struct rules_cache *rules_cache_new(void);
/* Call it between runs only. It forgets everything if the cache has outgrown its bound. */
void rules_cache_trim(struct rules_cache *cache);
void rules_cache_free(struct rules_cache *cache);

#endif
