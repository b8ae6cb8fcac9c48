/* bucketsim's own model of the service, behind the service port. */
#ifndef SIM_SERVICE_MODEL_PROVIDER_H
#define SIM_SERVICE_MODEL_PROVIDER_H

#include "backends/storage.h"
#include "sim/service/port.h"

struct model_provider {
    struct service_provider provider;
    struct storage *storage;
};

struct model_provider model_provider_of(struct storage *storage);

#endif
