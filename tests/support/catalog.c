#include "tests/support/catalog.h"

struct stored_config fixture_deploy(struct fixture *fixture, const char *yaml)
{
    struct deploy_request request = {.yaml = text_of(yaml), .now_ms = START_TIME_MS};
    struct deployment deployment;
    struct stored_config config;
    assert_ok(fixture, deploy_config(&fixture->context, &request, &fixture->arena, &deployment));
    assert_ok(fixture,
              config_load(&fixture->context, &deployment.config, &fixture->arena, &config));
    return config;
}

struct stored_config fixture_deploy_active(struct fixture *fixture, const char *yaml)
{
    struct stored_config config = fixture_deploy(fixture, yaml);
    struct replication_streams streams;
    assert_ok(fixture, streams_load(&fixture->context, &fixture->arena, &streams));
    struct transaction transaction = transaction_new(&fixture->arena);
    vector_each (stream, &streams) {
        if (!state_is_live(stream->state)) continue;
        stream_stop(stream);
        struct config_entry *entry = stream_entry(stream, &config.id);
        if (entry) {
            stream->state = STATE_ACTIVE;
            *entry = (struct config_entry){config.id, STATE_ACTIVE, true, 0, 1, 1};
        }
        stream_put(stream, &fixture->arena, &transaction);
    }
    assert_ok(fixture, store_apply(&fixture->context, &transaction));
    return config;
}
