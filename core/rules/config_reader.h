/* Reading the maps of a sync config and their values, and the options under `config`. */
#ifndef CORE_RULES_CONFIG_READER_H
#define CORE_RULES_CONFIG_READER_H

#include "core/rules/config.h"
#include "core/rules/diagnosis.h"

struct reader {
    struct diagnosis diagnosis;
    struct arena *arena;
    struct config *config;
    bool fixed_json;
    struct map ctes, names;
};

/* Both are null for a key that is absent. */
struct entry {
    const struct node *key, *value;
};

/* Gives an empty stand-in for a value that is absent, or refused for being of another kind. */
const struct node *entry_as(struct reader *reader, struct entry entry, enum node_kind kind);
bool entry_bool(struct reader *reader, struct entry entry, bool otherwise);
int entry_int(struct reader *reader, struct entry entry, int least, int most, int otherwise);

/* Start `*index` at 0. False at the end of the map, and after a refusal. */
bool reader_next_entry(const struct reader *reader, const struct node *map, size_t *index,
                       struct entry *entry);
/* Sorts a map's entries into `found`, by the place of their key among `names`. */
void reader_sort_keys(struct reader *reader, const struct node *map, const char *const *names,
                      size_t count, struct entry *found);

void config_read_options(struct reader *reader, struct entry section);

#endif
