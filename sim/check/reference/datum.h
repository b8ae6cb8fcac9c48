/* The reference interpreter's values, and the functions and operators on them. */
#ifndef SIM_CHECK_REFERENCE_DATUM_H
#define SIM_CHECK_REFERENCE_DATUM_H

#include <jansson.h>

#include "core/base/buffer.h"
#include "sim/check/reference/reference.h"

/* The service's integers have no bound. The interpreter gives up where these overflow. */
#ifdef __SIZEOF_INT128__
typedef __int128 wide_int __attribute__((aligned(8)));
#else
typedef int64_t wide_int;
#endif

/* In the order in which values sort, but that integers and reals mix. */
enum datum_type { DATUM_ABSENT, DATUM_NULL, DATUM_INTEGER, DATUM_REAL, DATUM_TEXT, DATUM_BLOB };

struct datum {
    enum datum_type type;
    union {
        wide_int integer;
        double real;
        struct text bytes; /* Text is UTF-8, in which half of a UTF-16 pair takes three bytes. */
    };
};

#define datum_null() ((struct datum){.type = DATUM_NULL})
#define datum_integer(number) ((struct datum){DATUM_INTEGER, .integer = (number)})
#define datum_real(number) ((struct datum){DATUM_REAL, .real = (number)})
#define datum_text(text) ((struct datum){DATUM_TEXT, .bytes = (text)})
#define datum_blob(blob) ((struct datum){DATUM_BLOB, .bytes = (blob)})

static inline bool datum_is_null(struct datum datum) { return datum.type <= DATUM_NULL; }

struct field {
    struct text name;
    struct datum value;
};

/* A row of a table or of a result, or the members of a JSON object. */
typedef VECTOR(struct field) record;

/* The state of one reference_run(). */
struct trial {
    struct reference *reference;
    struct arena *arena;
    bool is_edition_3, has_fixed_json;
    bool is_in_filter;
    bool has_failed; /* Then a condition does not hold, and a row is left out. */
    bool has_given_up;
};

/* Counts one step, and more for long `bytes`. False once the interpreter has given up. */
bool trial_spend(struct trial *trial, size_t bytes);
/* Both give null. */
struct datum trial_give_up(struct trial *trial);
struct datum trial_fail(struct trial *trial);

/* datum.c */
struct text datum_as_text(struct trial *trial, struct datum datum); /* Ends in a NUL. */
struct datum datum_as_number(struct trial *trial, struct datum datum);
struct datum datum_as_integer(struct trial *trial, struct datum datum);
double datum_as_double(struct trial *trial, struct datum datum);
bool datum_is_true(struct trial *trial, struct datum datum);
int datum_order(struct trial *trial, struct datum a, struct datum b); /* Neither may be null. */
bool datum_matches(struct trial *trial, struct datum a, struct datum b);

struct units {
    const uint16_t *at;
    size_t count;
};

struct units datum_as_utf16(struct trial *trial, struct datum datum);
struct datum datum_of_utf16(struct trial *trial, const uint16_t *units, size_t count);

/* datum_json.c */
void datum_write_real(struct buffer *out, double number, const char *after_whole);
void datum_write(struct buffer *out, struct datum datum);
/* Puts names such as "0" and "12" first, as JavaScript does. */
void record_order_names(record *fields);

/* Null, and a failure, unless it is JSON. JavaScript's own parser makes every number a real. */
json_t *datum_parse(struct trial *trial, struct text json, bool as_javascript);
struct datum datum_of_json(struct trial *trial, json_t *json); /* An object or array as text. */
struct datum datum_extract(struct trial *trial, json_t *json, struct datum path, bool as_json);
/* Each element with its key as the name. IN reads only an array, and json_each any JSON. */
record datum_elements(struct trial *trial, struct datum text, bool as_json_each);

/* A function or an operator. Arguments that were not given are absent. */
enum { MOST_ARGUMENTS = 3 };
typedef struct datum builtin_function(struct trial *trial, const char *name,
                                      const struct datum *arguments);

struct builtin {
    const char *name;
    builtin_function *run;
    size_t strict; /* A null among this many first arguments makes the result null. */
};

const struct builtin *builtin_find(const char *name); /* Or null. */
bool builtin_is_cast(const struct builtin *builtin);
builtin_function builtin_json, builtin_time;

#endif
