#include "tests/support/program.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/vector.h"
#include "tests/support/data.h"
#include "tests/support/folder.h"

enum { TIMEOUT_SECONDS = 60, COULD_NOT_RUN = 127 };

/* The folder's parent is the sandbox's too. It holds what commands print, and bin/bucketsim. */
static const char *private_path(struct sandbox *sandbox, const char *name, int run)
{
    return text_format(&sandbox->arena, run ? "%s/../%s.%d" : "%s/../%s", sandbox->folder, name,
                       run)
        .data;
}

static const char *absolute(struct sandbox *sandbox, const char *path)
{
    char *resolved = realpath(path, NULL);
    if (!resolved) cr_assert_fail("cannot find %s: %s", path, strerror(errno));
    REQUIRE(resolved);
    const char *copy = text_copy(&sandbox->arena, text_of(resolved)).data;
    free(resolved);
    return copy;
}

const char *project_path(struct sandbox *sandbox, const char *name)
{
    return name[0] == '/'
               ? name
               : text_format(&sandbox->arena, "%s/%s", absolute(sandbox, "."), name).data;
}

const char *sandbox_path(struct sandbox *sandbox, const char *name)
{
    return text_format(&sandbox->arena, "%s/%s", sandbox->folder, name).data;
}

void sandbox_open(struct sandbox *sandbox)
{
    *sandbox = (struct sandbox){0};
    const char *program = getenv("BUCKETSIM");
    char root[512];
    cr_assert(temporary_folder_make(root, sizeof root), "cannot make %s", root);
    sandbox->folder = text_format(&sandbox->arena, "%s/work", absolute(sandbox, root)).data;
    cr_assert_eq(mkdir(sandbox->folder, 0777), 0);
    cr_assert_eq(mkdir(private_path(sandbox, "bin", 0), 0777), 0);
    cr_assert_eq(symlink(project_path(sandbox, program && *program ? program : "build/bucketsim"),
                         private_path(sandbox, "bin/bucketsim", 0)),
                 0);
}

void sandbox_close(struct sandbox *sandbox)
{
    temporary_folder_remove(absolute(sandbox, private_path(sandbox, "", 0)));
    arena_free(&sandbox->arena);
    json_decref(sandbox->parsed);
}

json_t *outcome_json(struct sandbox *sandbox, struct outcome outcome)
{
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
    json_t *value = json_loads(outcome.out, JSON_REJECT_DUPLICATES, NULL);
    cr_assert_not_null(value, "%s", outcome.out);
    if (!sandbox->parsed) sandbox->parsed = json_array();
    json_array_append_new(sandbox->parsed, value);
    return value;
}

static void write_file(const char *path, struct text contents)
{
    FILE *file = fopen(path, "wb");
    bool written = file && (!contents.size || fwrite(contents.data, contents.size, 1, file) == 1);
    if (!file || fclose(file) != 0 || !written) cr_assert_fail("cannot write %s", path);
}

void sandbox_write(struct sandbox *sandbox, const char *name, struct text contents)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        mkdir(text_format(&sandbox->arena, "%s/%.*s", sandbox->folder, (int)(slash - name), name)
                  .data,
              0777);
    write_file(sandbox_path(sandbox, name), contents);
}

struct text sandbox_read(struct sandbox *sandbox, const char *name)
{
    const char *path = sandbox_path(sandbox, name);
    return access(path, F_OK) == 0 ? data_read(&sandbox->arena, path) : (struct text){0};
}

static bool redirect(int descriptor, const char *path, int flags)
{
    int file = open(path, flags, 0666);
    return file >= 0 && dup2(file, descriptor) == descriptor && close(file) == 0;
}

/* The child is a process like any that a shell starts, whatever the test runner has set up. */
static void reset_inheritance(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGPIPE, SIGALRM};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t i = 0; i < COUNT_OF(signals); i++) signal(signals[i], SIG_DFL);
    unsetenv("BXFI_MAP");
}

static struct process start(struct sandbox *sandbox, const char *input, const char *const *argv)
{
    int run = ++sandbox->runs;
    const char *in = private_path(sandbox, "in", run), *out = private_path(sandbox, "out", run);
    const char *err = private_path(sandbox, "err", run), *inherited = getenv("PATH");
    const char *path = text_format(&sandbox->arena, "%s:%s", private_path(sandbox, "bin", 0),
                                   inherited ? inherited : "/usr/bin:/bin")
                           .data;
    const char *project = absolute(sandbox, ".");
    write_file(in, text_of(input ? input : ""));

    pid_t id = fork();
    if (id < 0) cr_assert_fail("cannot fork: %s", strerror(errno));
    if (id != 0) return (struct process){id, run};

    reset_inheritance();
    alarm(TIMEOUT_SECONDS);
    if (redirect(STDIN_FILENO, in, O_RDONLY) && redirect(STDOUT_FILENO, out, O_WRONLY | O_CREAT) &&
        redirect(STDERR_FILENO, err, O_WRONLY | O_CREAT) && chdir(sandbox->folder) == 0 &&
        setenv("PATH", path, 1) == 0 && setenv("PROJECT", project, 1) == 0)
        execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(COULD_NOT_RUN);
}

struct outcome process_wait(struct sandbox *sandbox, struct process process)
{
    int status = 0;
    while (waitpid(process.id, &status, 0) < 0)
        if (errno != EINTR) cr_assert_fail("cannot wait: %s", strerror(errno));
    return (struct outcome){
        WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        data_read(&sandbox->arena, private_path(sandbox, "out", process.run)).data,
        data_read(&sandbox->arena, private_path(sandbox, "err", process.run)).data,
    };
}

struct outcome program_run_list(struct sandbox *sandbox, const char *input,
                                const char *const *arguments)
{
    VECTOR(const char *) argv = {.arena = &sandbox->arena};
    vector_push(&argv, "bucketsim");
    while (*arguments) vector_push(&argv, *arguments++);
    vector_push(&argv, NULL);
    return process_wait(sandbox, start(sandbox, input, argv.items));
}

struct process shell_start(struct sandbox *sandbox, const char *input, const char *command)
{
    return start(sandbox, input, (const char *const[]){"sh", "-c", command, NULL});
}

struct outcome shell_run(struct sandbox *sandbox, const char *input, const char *command)
{
    return process_wait(sandbox, shell_start(sandbox, input, command));
}
