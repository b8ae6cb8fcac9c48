/* The real PowerSync service, behind the service port. It runs from the user's own checkout in a
 * child process, which serves one run after another. */
#ifndef SIM_SERVICE_POWERSYNC_PROVIDER_H
#define SIM_SERVICE_POWERSYNC_PROVIDER_H

#include "backends/storage.h"
#include "sim/service/port.h"

/* A step in which the service throws, hangs or dies is STATUS_BROKEN with one of these codes. After
 * the last two, the next run starts a new process. A step hangs if it takes 60 s, or as many
 * seconds as $BUCKETSIM_SERVICE_TIMEOUT says. */
#define SERVICE_ERROR "service-error"
#define SERVICE_HANG "service-hang"
#define SERVICE_DEATH "service-death"

struct powersync_options {
    const char *checkout, *uri;
    bool keep;               /* The scratch databases are left as the last run had them. */
    struct storage *mirrors; /* For a copy of what the service stores. */
};

/* Starts the child process. A checkout, a Node or a server that will not do is STATUS_ENVIRONMENT.
 * All that the options point to must outlive the provider. */
enum status powersync_open(const struct powersync_options *options,
                           struct service_provider **provider, struct error *error);
/* Fails if the scratch databases could not be dropped, and frees the provider anyway. */
enum status powersync_close(struct service_provider *provider, struct error *error);
/* The databases that are kept, from 0. Null past the last one. */
const char *powersync_kept(const struct service_provider *provider, size_t index);

#endif
