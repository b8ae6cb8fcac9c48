/* Deploying in a test that has no replication job. */
#ifndef TESTS_SUPPORT_CATALOG_H
#define TESTS_SUPPORT_CATALOG_H

#include "core/deploy/deploy.h"
#include "tests/support/fixture.h"

/* The config is left PROCESSING. */
struct stored_config fixture_deploy(struct fixture *fixture, const char *yaml);
/* Serves it from op 0 at position 1, and stops whatever was served, as a commit would. */
struct stored_config fixture_deploy_active(struct fixture *fixture, const char *yaml);

#endif
