#include "sim/report/junit.h"

#include "sim/host/files.h"
#include "sim/report/escape.h"

static void write_attribute(struct buffer *out, const char *name, const char *value)
{
    buffer_format(out, " %s=\"", name);
    escape_markup(out, text_of(value));
    buffer_byte(out, '"');
}

void junit_add(struct junit *junit, const char *file, const struct run_outcome *outcome,
               struct text report, double seconds)
{
    struct buffer *out = &junit->cases;
    junit->tests++;
    junit->seconds += seconds;
    buffer_string(out, "    <testcase classname=\"bucketsim\"");
    write_attribute(out, "name", file);
    write_attribute(out, "file", file);
    buffer_format(out, " time=\"%.3f\"", seconds);
    if (outcome->status == STATUS_OK) {
        buffer_string(out, "/>\n");
        return;
    }

    if (outcome_skipped(outcome)) {
        buffer_string(out, ">\n      <skipped");
        write_attribute(out, "message", outcome->error.message);
        buffer_string(out, "/>\n    </testcase>\n");
        return;
    }

    bool is_failure = outcome->status == STATUS_BROKEN;
    const char *element = is_failure ? "failure" : "error";
    junit->failures += is_failure;
    junit->errors += !is_failure;
    buffer_format(out, ">\n      <%s", element);
    write_attribute(out, "type", outcome_failure_name(outcome));
    write_attribute(out, "message", outcome->error.message);
    buffer_byte(out, '>');
    escape_markup(out, report);
    buffer_format(out, "</%s>\n    </testcase>\n", element);
}

static void open_element(struct buffer *out, const char *opening, const struct junit *junit)
{
    buffer_format(out,
                  "%s name=\"bucketsim\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
                  "time=\"%.3f\">\n",
                  opening, junit->tests, junit->failures, junit->errors, junit->seconds);
}

enum status junit_save(const struct junit *junit, const char *path, struct error *error)
{
    struct buffer out = {0};
    buffer_string(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    open_element(&out, "<testsuites", junit);
    open_element(&out, "  <testsuite", junit);
    buffer_append(&out, (struct text){junit->cases.data, junit->cases.size});
    buffer_string(&out, "  </testsuite>\n</testsuites>\n");
    enum status status = file_write(path, buffer_text(&out), error);
    buffer_free(&out);
    return status;
}

void junit_free(struct junit *junit) { buffer_free(&junit->cases); }
