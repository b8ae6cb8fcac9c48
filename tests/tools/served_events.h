/* The events of the service port as the protocol has them: the reverse of relay.c. */
#ifndef TESTS_TOOLS_SERVED_EVENTS_H
#define TESTS_TOOLS_SERVED_EVENTS_H

#include "sim/service/event.h"

/* Appends an element of a reply's `events`, unless the protocol has no such event. */
void served_event_write(struct buffer *out, const struct run_event *event);

#endif
