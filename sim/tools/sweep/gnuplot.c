#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/tools/sweep/output.h"

extern char **environ;

/* Starts gnuplot with no shell, and without the user's start-up files. Returns 0 or an errno. */
static int start(const char *script_path, const int pipe_ends[2], pid_t *child)
{
    static char program[] = "gnuplot", defaults[] = "--default-settings";
    char *const arguments[] = {program, defaults, NULL};
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause) return cause;
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, script_path, O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclose(&actions, pipe_ends[0]);
    cause = posix_spawnp(child, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static struct text read_to_end(int descriptor, struct arena *arena)
{
    enum { BLOCK_BYTES = 1 << 16 };
    struct buffer all = {.arena = arena};
    for (;;) {
        buffer_reserve(&all, BLOCK_BYTES);
        ssize_t got = read(descriptor, all.data + all.size, BLOCK_BYTES);
        if (got > 0) all.size += (size_t)got;
        if (got == 0 || (got < 0 && errno != EINTR)) return buffer_text(&all);
    }
}

struct text gnuplot_run(const char *script_path, struct arena *arena, struct text *trouble)
{
    int pipe_ends[2], ending = -1;
    pid_t child = 0;
    struct text svg = TEXT("");
    int cause = pipe(pipe_ends) == 0 ? 0 : errno;
    if (!cause) {
        cause = start(script_path, pipe_ends, &child);
        close(pipe_ends[1]);
        if (!cause) svg = read_to_end(pipe_ends[0], arena);
        close(pipe_ends[0]);
    }
    while (!cause && waitpid(child, &ending, 0) < 0 && errno == EINTR) continue;
    if (ending == 0 && strstr(svg.data, "</svg>")) return svg;

    if (cause == ENOENT)
        *trouble = TEXT("There are no plots, as gnuplot is not installed (Debian: gnuplot-nox).");
    else if (cause)
        *trouble = text_format(arena, "There are no plots, as gnuplot cannot be run: %s.",
                               strerror(cause));
    else
        *trouble = text_format(arena, "Plots are missing, as gnuplot failed on %s.", script_path);
    return (struct text){0};
}
