#include "sim/report/trace.h"

#include <inttypes.h>

#include "sim/host/terminal.h"
#include "sim/world/world.h"

/* The first line of each step has the step's number in the margin. */
static void write_margin(struct trace *trace, const struct run_event *event)
{
    char label[32] = "";
    int64_t step = event_step(event);
    if (step && (step != trace->step || event->world->job != trace->job))
        snprintf(label, sizeof label, "step %" PRId64, step);
    trace->job = event->world->job;
    trace->step = step;
    buffer_format(&trace->out, "%9s  ", label);
}

static bool trace_event(struct listener *self, const struct run_event *event)
{
    struct trace *trace = (struct trace *)self;
    int64_t elapsed_ms = event->world->now_ms - START_TIME_MS;
    bool is_teardown = event->world->broken && event->kind == EVENT_DISCONNECT;
    if (is_teardown) return true;
    trace->lines.size = 0;
    narrate(&trace->narrator, &trace->lines, event);
    for (const char *line = buffer_text(&trace->lines).data; *line;) {
        size_t size = strcspn(line, "\n") + 1;
        write_margin(trace, event);
        if (elapsed_ms)
            buffer_format(&trace->out, "%" PRId64 ".%03" PRId64 "s ", elapsed_ms / 1000,
                          elapsed_ms % 1000);
        narrate_actor(&trace->out, event);
        buffer_string(&trace->out, ": ");
        terminal_safe_lines(&trace->out, (struct text){line, size});
        line += size;
    }
    trace->output(&trace->out);
    return true;
}

struct trace trace_new(output_function *output)
{
    return (struct trace){.listener = {trace_event}, .output = output};
}

void trace_close(struct trace *trace)
{
    narrator_free(&trace->narrator);
    buffer_free(&trace->out);
    buffer_free(&trace->lines);
}
