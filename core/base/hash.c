#include "core/base/hash.h"

#include <openssl/evp.h>

#include "core/base/buffer.h"
#include "core/base/memory.h"

struct hasher {
    EVP_MD_CTX *sha256, *sha1;
    struct buffer joined; /* One update costs less than several short ones. */
};

static EVP_MD_CTX *new_context(const EVP_MD *algorithm)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex(context, algorithm, NULL)) memory_exhausted();
    return context;
}

struct hasher *hasher_new(void)
{
    struct hasher *hasher = heap_new(struct hasher);
    hasher->sha256 = new_context(EVP_sha256());
    hasher->sha1 = new_context(EVP_sha1());
    return hasher;
}

void hasher_free(struct hasher *hasher)
{
    if (!hasher) return;
    EVP_MD_CTX_free(hasher->sha256);
    EVP_MD_CTX_free(hasher->sha1);
    buffer_free(&hasher->joined);
    free(hasher);
}

static void hash(EVP_MD_CTX *context, struct buffer *joined, const struct text *parts, size_t count,
                 uint8_t *digest)
{
    joined->size = 0;
    for (size_t i = 0; i < count; i++) buffer_append(joined, parts[i]);
    /* A null algorithm keeps the one already set, and spares OpenSSL a look-up by name. OpenSSL 3
     * allocates a new state each time. */
    if (!EVP_DigestInit_ex(context, NULL, NULL)) memory_exhausted();
    REQUIRE(EVP_DigestUpdate(context, joined->data, joined->size) &&
            EVP_DigestFinal_ex(context, digest, NULL));
}

void hash_sha256(struct hasher *hasher, const struct text *parts, size_t count,
                 uint8_t digest[SHA256_BYTES])
{
    hash(hasher->sha256, &hasher->joined, parts, count, digest);
}

void hash_sha1(struct hasher *hasher, const struct text *parts, size_t count,
               uint8_t digest[SHA1_BYTES])
{
    hash(hasher->sha1, &hasher->joined, parts, count, digest);
}
