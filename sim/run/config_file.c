#include "sim/run/config_file.h"

#include <unistd.h>

#include "sim/host/paths.h"
#include "sim/run/file_kinds.h"

/* Spares nearly every sync config a second parse. */
static bool may_be_service_config(struct text text)
{
    return text.data && (strstr(text.data, "sync_config") || strstr(text.data, "sync_rules") ||
                         strstr(text.data, "replication"));
}

static const char *path_beside(struct arena *arena, const char *origin, struct text path)
{
    if (path.data[0] == '/') return path.data;
    struct text folder = path_folder(origin ? origin : "");
    /* A bare "-" would be taken for standard input. */
    if (folder.size == 0 && text_is(path, "-")) folder = TEXT("./");
    return text_format(arena, "%.*s%s", TEXT_ARGS(folder), path.data).data;
}

/* A `|` scalar has lost the same number of blanks from each line. */
static int indent_of(struct text text, const struct node *literal)
{
    const char *line = text.data, *kept = literal->text.data;
    for (int number = 1; number < literal->line && strchr(line, '\n'); number++)
        line = strchr(line, '\n') + 1;
    for (; *kept == '\n' && strchr(line, '\n'); kept++) line = strchr(line, '\n') + 1;
    size_t before = strspn(line, " "), after = strspn(kept, " ");
    return before > after ? (int)(before - after) : 0;
}

enum status config_file_open(struct arena *arena, struct text text, const char *origin,
                             struct config_file *file, struct error *error)
{
    *file = (struct config_file){.yaml = text};
    struct yaml_document document;
    if (!may_be_service_config(text)) return STATUS_OK;
    struct error bad_yaml;
    if (yaml_read(arena, text, &document, &bad_yaml) != STATUS_OK) {
        /* A compiler reports a sync config's bad YAML, but must not be handed a file of secrets. */
        if (!text_has_service_section(text)) return STATUS_OK;
        *file = (struct config_file){0};
        error_set(error, STATUS_BAD_INPUT, "%s", bad_yaml.message);
        return error_locate(error, NULL, bad_yaml.line, bad_yaml.column);
    }
    if (!is_service_config(document.root)) return STATUS_OK;

    struct service_config service;
    enum status status = service_config_read(arena, document.root, &service, error);
    *file = (struct config_file){.is_service_config = true, .settings = service.settings};
    if (status != STATUS_OK) return status;
    if (service.path) {
        file->rules_path = path_beside(arena, origin, service.path->text);
        return STATUS_OK;
    }
    file->yaml = service.content->text;
    file->keeps_lines = service.content->is_literal;
    file->line = service.content->line;
    file->column =
        file->keeps_lines ? 1 + indent_of(text, service.content) : service.content->column;
    return STATUS_OK;
}

enum status config_file_follow(struct arena *arena, struct config_file *file, struct error *error)
{
    if (!file->rules_path) return STATUS_OK;
    if (access(file->rules_path, F_OK) != 0)
        return error_set(error, STATUS_BAD_INPUT,
                         "the service config names the sync config %s, which does not exist here; "
                         "if that is its path in a container, give the sync config's own file",
                         file->rules_path);
    return config_text_read(file->rules_path, arena, &file->yaml, error);
}

void config_file_locate(const struct config_file *file, int *line, int *column)
{
    if (file->line == 0 || *line == 0) return;
    *line = file->line + (file->keeps_lines ? *line - 1 : 0);
    *column = file->column + (file->keeps_lines ? *column - 1 : 0);
}
