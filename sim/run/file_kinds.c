#include "sim/run/file_kinds.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/rules/limits.h"
#include "core/rules/service_config.h"
#include "sim/host/files.h"

static bool begins_as_capture(char *start, size_t size)
{
    static const char *const openings[] = {"{\"checkpoint\":{\"last_op_id\":",
                                           "{\"checkpoint_diff\":{\"last_op_id\":",
                                           "{\"checkpoint_complete\":{\"last_op_id\":",
                                           "{\"partial_checkpoint_complete\":{\"last_op_id\":",
                                           "{\"data\":{\"bucket\":",
                                           "{\"token_expires_in\":"};
    struct text packed = {start, 0};
    for (size_t i = 0; i < size; i++)
        if (start[i] != ' ') start[packed.size++] = start[i];
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (text_starts_with(packed, text_of(openings[i]))) return true;
    return false;
}

bool file_takes_capture(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0) return true;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    char start[64], last;
    ssize_t size = read(descriptor, start, sizeof start);
    bool is_capture = size > 0 && begins_as_capture(start, (size_t)size) &&
                      pread(descriptor, &last, 1, about.st_size - 1) == 1 && last == '\n';
    close(descriptor);
    return is_capture;
}

/* A sync config's top-level keys. Other programs' files have `config` and `with` too. */
static const char *const sections[] = {"streams", "bucket_definitions", "event_definitions",
                                       "config", "with"};
enum { TELLING_SECTIONS = 3 };

struct top_keys {
    bool is_yaml, is_service_config;
    size_t telling; /* Those that are, or are nearly, the name of a telling section. */
    size_t foreign; /* Those that are the name of no section. */
};

static struct top_keys count_top_keys(struct text yaml)
{
    struct arena arena = {0};
    struct error ignored;
    struct yaml_document document;
    struct top_keys keys = {.is_yaml = yaml_read(&arena, yaml, &document, &ignored) == STATUS_OK};
    const struct node *root = document.root;
    keys.is_service_config = keys.is_yaml && is_service_config(root);
    for (size_t i = 0; keys.is_yaml && root->kind == NODE_MAP && i < root->children.count; i += 2) {
        struct text key = root->children.items[i]->text;
        size_t section = 0;
        while (section < COUNT_OF(sections) && !text_is(key, sections[section])) section++;
        keys.foreign += section == COUNT_OF(sections);
        keys.telling += section < TELLING_SECTIONS ||
                        text_nearest(key, sections, TELLING_SECTIONS, sizeof *sections);
    }
    arena_free(&arena);
    return keys;
}

bool text_is_sync_config(struct text yaml)
{
    struct top_keys keys = count_top_keys(yaml);
    return keys.telling && !keys.foreign;
}

bool text_has_service_section(struct text yaml)
{
    static const char *const lines[] = {"\nsync_config:", "\nsync_rules:", "\nreplication:"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (strstr(yaml.data, lines[i]) || text_starts_with(yaml, text_of(lines[i] + 1)))
            return true;
    return false;
}

static bool resembles_sync_config(struct text yaml)
{
    struct top_keys keys = count_top_keys(yaml);
    if (keys.is_yaml) return keys.telling || !keys.foreign || keys.is_service_config;
    for (size_t i = 0; i < TELLING_SECTIONS; i++)
        if (strstr(yaml.data, sections[i])) return true;
    return yaml.size == 0 || text_has_service_section(yaml);
}

enum status config_text_read(const char *path, struct arena *arena, struct text *yaml,
                             struct error *error)
{
    enum status status = file_read_text(path, YAML_MAX_BYTES, arena, yaml, error);
    if (status == STATUS_OK && !resembles_sync_config(*yaml)) *yaml = TEXT("not a sync config\n");
    return status;
}
