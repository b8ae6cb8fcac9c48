#include "sim/tools/serve/token.h"

#include <math.h>
#include <openssl/evp.h>

#include "core/base/buffer.h"
#include "sim/tools/serve/fields.h"

#define CODE_MALFORMED "PSYNC_S2101"

struct text credentials_in(const char *authorization)
{
    static const char *const schemes[] = {"Token ", "Bearer "};
    for (size_t i = 0; authorization && i < COUNT_OF(schemes); i++)
        if (text_starts_with(text_of(authorization), text_of(schemes[i])))
            return text_of(authorization + strlen(schemes[i]));
    return (struct text){0};
}

/* OpenSSL decodes only the standard alphabet, with its padding. No value if it fails. */
static struct text base64url_decode(struct text encoded, struct arena *arena)
{
    if (!encoded.data) return encoded;
    while (text_ends_with(encoded, TEXT("="))) encoded.size--;
    struct buffer standard = {.arena = arena};
    for (size_t i = 0; i < encoded.size; i++) {
        char digit = encoded.data[i];
        buffer_append(&standard, digit == '-'   ? TEXT("+")
                                 : digit == '_' ? TEXT("/")
                                                : (struct text){&digit, 1});
    }
    while (standard.size % 4) buffer_byte(&standard, '=');

    unsigned char *bytes = arena_alloc(arena, standard.size + 1);
    int decoded = EVP_DecodeBlock(bytes, (const unsigned char *)buffer_text(&standard).data,
                                  (int)standard.size);
    size_t size = encoded.size * 3 / 4;
    return decoded < (int)size ? (struct text){0} : (struct text){(char *)bytes, size};
}

/* The middle one of a JWT's three parts, or no value. */
static struct text payload_of(const char *jwt)
{
    const char *first = strchr(jwt, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    if (!second || strchr(second + 1, '.')) return (struct text){0};
    return (struct text){first + 1, (size_t)(second - first - 1)};
}

enum status token_read(const char *authorization, double now, struct arena *arena,
                       struct token *token, struct error *error)
{
    struct text jwt = credentials_in(authorization), claims;
    if (!jwt.size) return error_refuse(error, "PSYNC_S2106", "Authentication required");
    struct text json = base64url_decode(payload_of(jwt.data), arena);
    if (json_object_read(json, "its payload", arena, &claims, error) != STATUS_OK)
        return error_refuse(error, CODE_MALFORMED, "The token is not a well-formed JWT: %s",
                            error->message);

    struct bson_item subject = doc_get(claims, "sub"), expiry = doc_get(claims, "exp");
    if (subject.type != ITEM_STRING && !item_is_integer(subject))
        return error_refuse(error, CODE_MALFORMED, "The token needs the user's id in \"sub\"");
    if (expiry.type != ITEM_MISSING && !item_is_number(expiry))
        return error_refuse(error, CODE_MALFORMED, "The token's \"exp\" must be a number");

    struct buffer digits = {.arena = arena};
    if (subject.type != ITEM_STRING) buffer_i64(&digits, subject.integer);
    token->user = subject.type == ITEM_STRING ? subject.bytes : buffer_text(&digits);
    token->claims = json_object_text(arena, claims);
    token->expires_at = expiry.type == ITEM_MISSING  ? INFINITY
                        : expiry.type == ITEM_DOUBLE ? expiry.real
                                                     : (double)expiry.integer;
    if (token->expires_at <= now) return error_refuse(error, "PSYNC_S2103", "JWT has expired");
    return STATUS_OK;
}
