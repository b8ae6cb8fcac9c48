/* SHA-256 and SHA-1 through contexts that are made once and reused. */
#ifndef CORE_BASE_HASH_H
#define CORE_BASE_HASH_H

#include "core/base/text.h"

enum { SHA256_BYTES = 32, SHA1_BYTES = 20 };

struct hasher;

struct hasher *hasher_new(void);
void hasher_free(struct hasher *hasher);

void hash_sha256(struct hasher *hasher, const struct text *parts, size_t count,
                 uint8_t digest[SHA256_BYTES]);
void hash_sha1(struct hasher *hasher, const struct text *parts, size_t count,
               uint8_t digest[SHA1_BYTES]);

#endif
