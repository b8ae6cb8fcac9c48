#include "bench/shapes.h"

#include <stdio.h>

#include "bench/task.h"
#include "sim/host/files.h"

#define SHAPES "bench/shapes/"

enum { ROUNDS = 2, FACTOR = 10, MOST_CPU_GROWTH = 15, MOST_MEMORY_GROWTH = 12 };
enum { TEMPLATE_MAX_BYTES = 1 << 20 };

struct shape {
    const char *file; /* Its path from SHAPES. */
    long size;
    bool updates;
};

static const char *read_template(struct arena *arena, const char *file)
{
    struct text text;
    struct error error = {0};
    const char *path = text_format(arena, SHAPES "%s", file).data;
    insist(file_read_text(path, TEMPLATE_MAX_BYTES, arena, &text, &error), &error);
    return text.data;
}

static void expand(struct buffer *out, const char *template, long size)
{
    const char *body = template;
    long count = size;
    for (const char *at = template; *at; at++) {
        if (*at != '@' || !at[1]) {
            buffer_byte(out, *at);
            continue;
        }
        at++;
        if (*at == 'N' || *at == 'I') buffer_format(out, "%ld", *at == 'N' ? size : count);
        if (*at == '{') body = at, count = 1;
        if (*at == '}' && count++ < size) at = body;
    }
}

/* Writes the file at that size, with the files of parts/ that it names, and returns its path. */
static const char *write_sized(struct arena *arena, const char *program, const char *file,
                               long size)
{
    const char *slash = strrchr(program, '/');
    const char *folder =
        text_format(arena, "%.*sshapes/%ld", slash ? (int)(slash + 1 - program) : 0, program, size)
            .data;
    const char *path = text_format(arena, "%s/%s", folder, file).data;
    const char *template = read_template(arena, file);
    struct buffer text = {0};
    struct error error = {0};
    expand(&text, template, size);
    insist(folder_make(text_format(arena, "%s/parts", folder).data, &error), &error);
    insist(file_write(path, buffer_text(&text), &error), &error);
    buffer_free(&text);
    for (const char *part = template; (part = strstr(part, "parts/")); part++)
        write_sized(arena, program, text_copy(arena, (struct text){part, strcspn(part, "\n")}).data,
                    size);
    return path;
}

static struct sample run_sized(const char *program, const struct shape *shape, long size)
{
    struct arena arena = {0};
    const char *path = write_sized(&arena, program, shape->file, size);
    const char *const command[] = {program, "run", path, shape->updates ? "--update" : NULL, NULL};
    struct sample sample;
    tasks_measure(&(struct task){.kind = TASK_PROGRAM, .command = command}, 1, 1, &sample);
    arena_free(&arena);
    return sample;
}

/* Other work on the machine only ever adds time, so the least of several rounds is the truest. */
static void keep_least(struct sample *least, struct sample sample)
{
    if (least->cpu_seconds == 0 || sample.cpu_seconds < least->cpu_seconds) *least = sample;
}

static bool is_met(const struct sample *small, const struct sample *large)
{
    return large->cpu_seconds <= MOST_CPU_GROWTH * small->cpu_seconds &&
           large->peak_mib <= MOST_MEMORY_GROWTH * small->peak_mib;
}

static bool measure_shape(const char *program, struct arena *arena, const char *word)
{
    int length = (int)strcspn(word, "=.");
    struct shape shape = {.file = text_format(arena, "%.*s.scn", length, word).data};
    const char *template = read_template(arena, shape.file);
    const char *size = strchr(word, '=');
    shape.size = strtol((size ? size : template) + 1, NULL, 10);
    shape.updates = strstr(template, "--update") != NULL;
    if (shape.size < 1) {
        fprintf(stderr, "bench: the size of %s must be a number above 0\n", word);
        exit(2);
    }

    struct sample small = {0}, large = {0};
    for (size_t round = 0; round < rounds_or(ROUNDS); round++) {
        keep_least(&small, run_sized(program, &shape, shape.size));
        keep_least(&large, run_sized(program, &shape, shape.size * FACTOR));
    }
    const char *miss = strstr(template, "quadratic") ? "  MISSED, as in the service" : "  MISSED";
    printf("  %-27.*s %6ld %7.3f %7.3f %6.1fx %6.0f %6.0f %6.1fx%s\n", length, word, shape.size,
           small.cpu_seconds, large.cpu_seconds, large.cpu_seconds / small.cpu_seconds,
           small.peak_mib, large.peak_mib, large.peak_mib / small.peak_mib,
           is_met(&small, &large) ? "" : miss);
    return is_met(&small, &large);
}

void shapes_measure(const char *program, char *const *names)
{
    struct arena arena = {0};
    struct paths words = {.list.arena = &arena}, files = words;
    struct error error = {0};
    for (char *const *name = names; *name; name++) vector_push(&words.list, *name);
    if (!*names) insist(folder_list(SHAPES, ".scn", &arena, &files, &error), &error);
    vector_each (path, &files.list)
        if (!strstr(*path, "parts/")) vector_push(&words.list, strrchr(*path, '/') + 1);

    printf("At ten times the size, with checks on\n  %-27s %6s %23s %21s\n", "shape", "size",
           "seconds of CPU time", "MiB of peak memory");
    size_t met = 0;
    vector_each (word, &words.list) met += measure_shape(program, &arena, *word);
    printf("    at most %dx the CPU time and %dx the memory: met by %zu of %zu\n", MOST_CPU_GROWTH,
           MOST_MEMORY_GROWTH, met, words.list.count);
    arena_free(&arena);
}
