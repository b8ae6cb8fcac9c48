/* Validates BSON from outside, so that the readers in doc.c may trust it. */
#include "core/base/doc.h"
#include "core/base/utf8.h"

/* A walk stops at the first error, with `at` pointing to it. */
struct walk {
    const char *at;
    const char *trouble;
};

static bool stop(struct walk *walk, const char *trouble)
{
    walk->trouble = trouble;
    return false;
}

static bool skip(struct walk *walk, const char *end, size_t size)
{
    if (size > (size_t)(end - walk->at)) return stop(walk, "a value runs past its document");
    walk->at += size;
    return true;
}

static bool skip_utf8(struct walk *walk, size_t size)
{
    size_t valid = utf8_valid_prefix((struct text){walk->at, size});
    walk->at += valid;
    if (valid < size) return stop(walk, "text is not UTF-8");
    return *walk->at++ == '\0' || stop(walk, "a string does not end where its length says");
}

static bool skip_name(struct walk *walk, const char *end)
{
    const char *at = walk->at;
    while (at < end && (signed char)*at > 0) at++;
    if (at < end && *at == '\0') { /* Nearly every name is short and ASCII. */
        walk->at = at + 1;
        return true;
    }
    const char *nul = memchr(walk->at, '\0', (size_t)(end - walk->at));
    if (!nul) return stop(walk, "a field name runs past its document");
    return skip_utf8(walk, (size_t)(nul - walk->at));
}

static bool skip_string(struct walk *walk, const char *end)
{
    if (!skip(walk, end, 4)) return false;
    size_t size = load_u32(walk->at - 4);
    if (size == 0 || size > (size_t)(end - walk->at))
        return stop(walk, "a string's length is impossible");
    return skip_utf8(walk, size - 1);
}

static bool skip_document(struct walk *walk, const char *end, int depth);

static bool skip_value(struct walk *walk, const char *end, unsigned type, int depth)
{
    switch (type) {
    case ITEM_STRING:
    case 0x0d:
    case 0x0e: return skip_string(walk, end);
    case ITEM_DOCUMENT:
    case ITEM_ARRAY: return skip_document(walk, end, depth + 1);
    case ITEM_BINARY: return skip(walk, end, 5) && skip(walk, end, load_u32(walk->at - 5));
    case ITEM_OID: return skip(walk, end, OID_BYTES);
    case ITEM_DOUBLE:
    case ITEM_DATE:
    case ITEM_INT64:
    case 0x11: return skip(walk, end, 8);
    case ITEM_INT32: return skip(walk, end, 4);
    case ITEM_BOOL: return skip(walk, end, 1);
    case 0x13: return skip(walk, end, 16);
    case 0x0b: return skip_name(walk, end) ? skip_name(walk, end) : false;
    case 0x06:
    case ITEM_NULL:
    case ITEM_MIN_KEY:
    case ITEM_MAX_KEY: return true;
    default: return stop(walk, "a field has an unknown or obsolete type");
    }
}

static bool skip_document(struct walk *walk, const char *end, int depth)
{
    if (depth > DOC_MAX_DEPTH) return stop(walk, "documents nest more than 100 deep");
    size_t room = (size_t)(end - walk->at);
    size_t size = room >= 4 ? load_u32(walk->at) : 0;
    if (size < 5 || size > room) return stop(walk, "a document's length is impossible");
    const char *last = walk->at + size - 1;
    walk->at += 4;
    while (walk->at < last) {
        unsigned type = (uint8_t)*walk->at++;
        if (!skip_name(walk, last) || !skip_value(walk, last, type, depth)) return false;
    }
    if (*last != '\0') return stop(walk, "a document does not end where its length says");
    walk->at++;
    return true;
}

enum status doc_check(struct text doc, size_t *offset, struct error *error)
{
    if (!doc.data) doc = TEXT("");
    struct walk walk = {.at = doc.data};
    const char *end = doc.data + doc.size;
    if (skip_document(&walk, end, 1) && walk.at != end) stop(&walk, "bytes follow the document");
    *offset = (size_t)(walk.at - doc.data);
    return walk.trouble ? error_set(error, STATUS_BAD_INPUT, "%s", walk.trouble) : STATUS_OK;
}

bool doc_is_valid(struct text doc)
{
    struct error ignored;
    size_t offset = 0;
    return doc.data && doc_check(doc, &offset, &ignored) == STATUS_OK;
}
