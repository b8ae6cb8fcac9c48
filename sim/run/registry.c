/* All the commands of the scenario language. */
#include "sim/run/command.h"

/* Each file of commands/ has a table, which ends with an entry that has no name. */
extern const struct command source_commands[], import_commands[], generate_commands[],
    replication_commands[], storage_commands[], chunk_commands[], read_commands[], load_commands[],
    client_commands[], peer_commands[], time_commands[], catalog_commands[], checkpoint_commands[],
    preview_commands[], plan_commands[];

static const struct command *const tables[] = {
    source_commands, import_commands, generate_commands, replication_commands, storage_commands,
    chunk_commands,  read_commands,   load_commands,     client_commands,      preview_commands,
    peer_commands,   time_commands,   catalog_commands,  plan_commands,        checkpoint_commands};

const struct command *command_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct command *command = tables[i]; command->name; command++)
            if (index-- == 0) return command;
    return NULL;
}

static enum status reject_unknown(struct text name, struct error *error)
{
    static const char *const keywords[] = {"repeat",  "end",     "format", "profile",
                                           "catches", "reaches", "include"};
    VECTOR(const char *) names = {0};
    for (size_t i = 0; command_at(i); i++) vector_push(&names, command_at(i)->name);
    for (size_t i = 0; i < COUNT_OF(keywords); i++) vector_push(&names, keywords[i]);
    error_unknown(error, "command", name,
                  text_nearest(name, names.items, names.count, sizeof *names.items));
    vector_free(&names);
    return STATUS_BAD_INPUT;
}

const struct command *command_named(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(tables) && name.size; i++)
        for (const struct command *command = tables[i]; command->name; command++)
            if (command->name[0] == name.data[0] && text_is(name, command->name)) return command;
    return NULL;
}

enum status command_find(struct text name, const struct command **command, struct error *error)
{
    *command = command_named(name);
    return *command ? STATUS_OK : reject_unknown(name, error);
}
