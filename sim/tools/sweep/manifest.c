#include "sim/tools/sweep/manifest.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "sim/host/files.h"

/* After the heading, the lines are those of sha256sum. */
#define MANIFEST_NAME ".bucketsim-sweep"
#define HEADING "# What bucketsim sweep wrote here, and may replace while it is unchanged.\n"

enum { DIGEST_DIGITS = 2 * SHA256_BYTES, FILE_MAX_BYTES = 1 << 28 };

const char *manifest_path(const struct manifest *manifest, const char *name)
{
    return text_format(manifest->arena, "%s/%s", manifest->folder, name).data;
}

static char *digest_of(struct arena *arena, struct text contents)
{
    uint8_t digest[SHA256_BYTES];
    struct hasher *hasher = hasher_new();
    hash_sha256(hasher, &contents, 1, digest);
    hasher_free(hasher);
    struct buffer digits = {.arena = arena};
    buffer_hex(&digits, (struct text){(const char *)digest, sizeof digest});
    buffer_text(&digits);
    return digits.data;
}

enum presence { ABSENT, READABLE, NOT_OURS };

/* A sweep writes no links, so a link is somebody else's. */
static enum presence read_file(const struct manifest *manifest, const char *name,
                               struct text *contents)
{
    const char *path = manifest_path(manifest, name);
    struct stat about;
    struct error ignored;
    if (lstat(path, &about) != 0) return ABSENT;
    bool is_read = S_ISREG(about.st_mode) && file_read_bytes(path, FILE_MAX_BYTES, manifest->arena,
                                                             contents, &ignored) == STATUS_OK;
    return is_read ? READABLE : NOT_OURS;
}

static enum status refuse(const struct manifest *manifest, const char *name, struct error *error)
{
    error_set(error, STATUS_BAD_INPUT,
              "no earlier sweep wrote this, or it has been edited since: move it away, or give "
              "another --out");
    return error_locate(error, manifest_path(manifest, name), 0, 0);
}

enum status manifest_load(struct manifest *manifest, const char *folder, struct arena *arena,
                          struct error *error)
{
    *manifest = (struct manifest){arena, folder, {.arena = arena}};
    struct text record;
    enum presence presence = read_file(manifest, MANIFEST_NAME, &record);
    if (presence == ABSENT) return STATUS_OK;
    if (presence == NOT_OURS || !text_starts_with(record, TEXT(HEADING)))
        return refuse(manifest, MANIFEST_NAME, error);

    for (const char *at = record.data + strlen(HEADING); *at; at += strspn(at, "\n")) {
        struct text line = {at, strcspn(at, "\n")};
        at += line.size;
        if (line.size <= DIGEST_DIGITS + 2) continue;
        char *digest = arena_zeroed(arena, DIGEST_DIGITS + 1, 1);
        memcpy(digest, line.data, DIGEST_DIGITS);
        map_add(&manifest->digests, text_slice(line, DIGEST_DIGITS + 2, line.size), NULL)->value =
            digest;
    }
    return STATUS_OK;
}

enum status manifest_save(const struct manifest *manifest, struct error *error)
{
    struct buffer record = {.arena = manifest->arena};
    buffer_string(&record, HEADING);
    map_each (entry, &manifest->digests)
        buffer_format(&record, "%s  %.*s\n", (const char *)entry->value, TEXT_ARGS(entry->key));
    return file_write(manifest_path(manifest, MANIFEST_NAME), buffer_text(&record), error);
}

enum status manifest_check(const struct manifest *manifest, const char *name, struct error *error)
{
    struct text contents;
    enum presence presence = read_file(manifest, name, &contents);
    const char *recorded = map_get(&manifest->digests, text_of(name));
    bool is_ours = presence == READABLE && recorded &&
                   strcmp(recorded, digest_of(manifest->arena, contents)) == 0;
    return presence == ABSENT || is_ours ? STATUS_OK : refuse(manifest, name, error);
}

enum status manifest_write(struct manifest *manifest, const char *name, struct text contents,
                           struct error *error)
{
    enum status status = manifest_check(manifest, name, error);
    if (status == STATUS_OK) status = file_write(manifest_path(manifest, name), contents, error);
    if (status == STATUS_OK)
        map_add(&manifest->digests, text_of(name), manifest->arena)->value =
            digest_of(manifest->arena, contents);
    return status;
}

void manifest_delete(const struct manifest *manifest, const char *name)
{
    if (manifest_check(manifest, name, &(struct error){0}) == STATUS_OK)
        unlink(manifest_path(manifest, name));
}
