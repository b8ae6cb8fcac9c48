/* A command of the scenario language is one table entry and one function:
 *
 *     {.name = "chunks",
 *      .usage = "chunks [BUCKET]",
 *      .summary = "A bucket's documents, ascending",
 *      .parameters = PARAMETERS({"BUCKET", TYPE_BUCKET, OPTIONAL}),
 *      .fields = FIELDS("first", "last", "count", "size", "checksum", "target"),
 *      .needs_storage = true,
 *      .run = run_chunks}
 *
 * The whole file is checked against the entries before anything runs, so the function gets
 * arguments of the right type and range, with `$i` expanded. */
#ifndef SIM_RUN_COMMAND_H
#define SIM_RUN_COMMAND_H

#include "sim/run/access.h"
#include "sim/world/world.h"

enum { NAME_MAX_BYTES = 4096 };

/* What an argument's `value` holds. Any but a choice or JSON may be quoted. */
enum parameter_type {
    TYPE_NAME,     /* A string, not empty and without a NUL, which is also a C string. */
    TYPE_TEXT,     /* A string: a word as it stands (7, {"a": 1}), a quoted one, or "x"*200. */
    TYPE_BUCKET,   /* A string, taken as it stands up to the next blank. */
    TYPE_PATH,     /* A C string, made relative to the scenario's folder. See access.h. */
    TYPE_KEY,      /* A source key: a string, int64, int32, ObjectId or UUID binary. */
    TYPE_VALUE,    /* Any value, bools, documents and arrays included. See value_as_column(). */
    TYPE_OBJECT,   /* A JSON object as a BSON document; `written` has the JSON. */
    TYPE_INTEGER,  /* An int64 of either sign. */
    TYPE_COUNT,    /* An int64 from 0, which may be given as a size: 64k. */
    TYPE_DURATION, /* An int64: milliseconds from 0. */
    TYPE_TIME,     /* An int64: ms since 1970. Written as a date, or as 5s from the start. */
    TYPE_BOOL,     /* An int64: 0 or 1. */
    TYPE_CHOICE,   /* An int64: the index of a word in `choices`. */
    TYPE_FAULT,    /* An int64: an enum fault. */
};

enum parameter_flags {
    OPTIONAL = 0,
    REQUIRED = 1,
    REPEATED = 2,      /* May be given any number of times. */
    IS_CAPTURE = 4,    /* A path to which lines of a sync stream are added. Other paths are read. */
    MAY_BE_SERVER = 8, /* A path that may be a URI instead. */
};

/* A name in upper case is a positional argument; one in lower case is an option, NAME=VALUE. A
 * flag such as `hold` is an optional positional choice of one word. */
struct parameter {
    const char *name;
    enum parameter_type type;
    unsigned flags;
    const char *choices; /* "full|chunks|due" */
    int64_t least, most; /* For numbers; a `most` of 0 means no upper bound. */
};

/* A table may leave out a parameter's last members. These macros add the entry that ends a list. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define PARAMETERS(...) ((const struct parameter[]){__VA_ARGS__, {0}})
#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* What NAME=VALUE means if NAME is no parameter. */
enum other_options {
    OTHERS_REFUSED,
    OTHERS_ARE_KNOBS, /* The argument has a `setting`. Those that a sweep overrides are left out. */
    OTHERS_ARE_COLUMNS, /* The argument is a TYPE_VALUE. No name comes twice or holds a NUL. */
};

enum body_kind {
    BODY_NONE,
    BODY_HEREDOC, /* The heredoc is optional. */
    BODY_CHANGES, /* A block of commands with `is_change`. See call_run_transaction(). */
    BODY_LINES,   /* A block of lines whose every word is an argument of the entry `line`. */
};

/* The connected clients that hold all they are due once the command has run to its end. */
enum catching_up { CATCHES_UP_NONE, CATCHES_UP_ONE, CATCHES_UP_ALL };

struct call;

struct command {
    const char *name, *usage, *summary;
    const struct parameter *parameters; /* May be null. */
    enum other_options others;
    enum body_kind body;
    const struct command *line; /* For BODY_LINES: a name, a usage, parameters and maybe a check. */
    const char *const *fields;  /* Null if it yields no rows. */

    size_t backend_fields; /* So many of the first fields need CAN_COUNT_COSTS. */

    unsigned needs;        /* Of enum capability. A service that lacks any skips the scenario. */
    bool needs_storage;    /* The default config is deployed first, if none has been. */
    bool is_change;        /* It may stand in a transaction. */
    bool pausable;         /* It also takes steps=N and as=JOB. See call_run_job(). */
    bool brings_real_data; /* From this command on, row data is hidden unless asked for. */
    bool resumes;          /* It takes steps=N, and yields the rows of a pausable command. */
    bool holds_config;     /* Its heredoc or file is a config, which may name a further file. */

    /* What a comparison of two services holds equal, though op ids and layout may differ. */
    bool yields_client_view;
    enum catching_up catches_up;

    /* Optional. Called before anything runs, in the order of the file and with `$i` as 1. The call
     * has no world and no lines, and its call_state() lasts for the checking only. */
    enum status (*check)(struct call *call);
    /* Optional. Called once before the first command, if the scenario holds this command. */
    void (*prepare)(struct call *call);
    /* STATUS_REFUSED becomes the row of `error` and `message`. STATUS_FAILED and STATUS_UNKNOWN
     * are taken for an injected failure, and the run goes on. Other errors end it, and get the
     * command's file and line unless they have their own. */
    enum status (*run)(struct call *call);
};

/* The commands in the order of the manual. Null past the last one. */
const struct command *command_at(size_t index);
const struct command *command_named(struct text name); /* Null if there is none. */
enum status command_find(struct text name, const struct command **command, struct error *error);

struct argument {
    const struct parameter *parameter; /* Null for a knob or a column. */
    struct text name;
    struct bson_item value;
    struct setting setting;
    struct text written;
    int column;
};

static inline bool argument_is_path(const struct argument *argument)
{
    return argument->parameter && argument->parameter->type == TYPE_PATH;
}

/* One execution of a command. All that it points to, except the world, is freed when it ends. */
struct call {
    const struct command *command;
    const char *const *fields; /* The command's, or those of the job that it resumes. */
    struct world *world;
    struct arena *arena;
    struct error *error; /* The same as each instance's context->error. */

    const char *file;
    const char *including_file; /* If `file` is an included one: the scenario that is being run. */
    int line, column;
    const struct argument *arguments; /* In the order written. */
    size_t argument_count;
    struct text heredoc; /* No value if there is none. Its first line is `line` + 1. */
    struct call *lines;  /* For BODY_LINES, with `repeat` unrolled. */
    size_t line_count;

    struct allowances allowed; /* --allow */
    bool shows_data;           /* --show-data */
    bool hides_data;           /* The rows are real ones, and --show-data was not given. */
    bool saves_files; /* False in a second replay and while shrinking: write no file then. */
    unsigned needs;   /* A `check` adds the capabilities that these arguments need. */
    bool did_nothing; /* The command sets this if it had nothing to act on. */

    struct states *states; /* These two are for the functions below. */
    struct engine *engine;
};

/* By the parameter's name: "BUCKET", "mode". The first, if it is repeated. */
const struct argument *call_argument(const struct call *call, const char *name); /* Or null. */
struct bson_item call_item(const struct call *call, const char *name); /* Or ITEM_MISSING. */
struct text call_text(const struct call *call, const char *name);      /* Or no value. */
int64_t call_integer(const struct call *call, const char *name, int64_t otherwise);

/* Bad input at an argument, or at the command if that is null. */
enum status call_reject(const struct call *call, const struct argument *argument,
                        const char *format, ...) PRINTF_LIKE(3);

/* Yields a row: one value for each of the entry's fields, in their order. A missing item, or a
 * string with no value, is null. Nothing is kept, so a long result should be streamed.
 *
 *     call_yield(call, item_i64(first), item_string(id), item_null()); */
#define call_yield(call, ...)                                                                      \
    call_yield_values(call, (struct bson_item[]){__VA_ARGS__},                                     \
                      sizeof((struct bson_item[]){__VA_ARGS__}) / sizeof(struct bson_item))
void call_yield_values(struct call *call, struct bson_item *values, size_t count);

/* Yields a job's row, without any values that it has beyond the entry's fields. */
void call_yield_row(struct call *call, struct row row);

/* Reports a warning, which is no row. `place` names the config, and the line and column in it. */
struct config_warning;
void call_warn(struct call *call, struct text place, const struct config_warning *warning);

/* As `set` does, so it leaves a knob alone that a sweep varies. */
void call_set(struct call *call, struct setting setting);
/* The same change, made to a copy of the knobs. */
void call_set_in(struct call *call, struct knobs *knobs, struct setting setting);
/* Gives a newly declared instance the knobs that a sweep varies in it alone. */
void call_pin_knobs(struct call *call, struct instance *instance);

/* For BODY_CHANGES: runs the block as one source transaction. It serves as a `run`. */
enum status call_run_transaction(struct call *call);

/* What some commands keep between calls. Either function may be null. */
struct state_kind {
    size_t size;
    void (*close)(void *state);         /* Called before the world closes. */
    enum status (*follow)(void *state); /* Called after each command. */
};

/* The run's one state of this kind, which is zeroed at first. */
void *call_state(struct call *call, const struct state_kind *kind);
/* The same, for a state that is a map in the world's arena. */
struct map *call_map(struct call *call, const struct state_kind *kind);

struct kept_state {
    const struct state_kind *kind;
    void *bytes;
};

/* Zeroed, it is ready for use. */
struct states {
    VECTOR(struct kept_state) kept;
};

enum status states_follow_command(struct call *call);
void states_close(struct states *states);

/* The functions below reach the service. A command starts the job of the same name: see port.h. */

struct bson_item argument_word(const struct argument *argument); /* Of a TYPE_CHOICE. */
/* The arguments as a job takes them: names in lower case, and choices as words. */
struct text call_arguments(const struct call *call);
/* Runs a job of one step, and yields its rows as they come. */
enum status call_service(struct call *call, struct instance *instance, struct text arguments);
/* The same with the call's own arguments, on the instance in use. It serves as a `run`. */
enum status call_pass_on(struct call *call);

struct row_taker {
    struct listener listener; /* Its function is call_take_row(), or one that calls that. */
    struct call *call;
};

bool call_take_row(struct listener *self, const struct run_event *event);

/* as=JOB; or with steps=N alone, the command's name; or else no value. */
struct text call_job_name(const struct call *call);
/* Starts a job that can be paused, on the instance in use. */
enum status call_start_job(struct call *call, struct text arguments, struct job **job);

/* Yields rows that come from the world rather than the service, once the job has ended. `call` may
 * be a later `resume`, so this function must take all its inputs from `job`. */
typedef void job_rows(struct call *call, struct job *job);

/* Runs a new job to its end, or for steps=N. When it is done or has failed, the command yields the
 * job's rows, and then calls `rows` if that is not null. A job that `settle` or `crash` ends yields
 * nothing. */
enum status call_run_job(struct call *call, struct job *job, job_rows *rows);
/* Goes on with the latest job of that name, to its end or for the call's steps=N. */
enum status call_resume_job(struct call *call, const struct argument *name);
/* The latest job of that name, ended or not, or null. */
struct job *call_find_job(const struct call *call, struct text name);
/* If the job has ended, notes that the command does nothing. */
bool call_finds_job_ended(struct call *call, const struct job *job);

#endif
