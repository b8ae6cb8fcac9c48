/* GEOS reads WKB too, but before 3.12 it drops the M of a point, and it prints numbers in ways
 * that would change a checksum. A point is only a header and up to four doubles. */
#include "core/rules/geometry.h"

#include <math.h>

#include "core/base/json.h"

#define UNSUPPORTED(shape) "geometry functions read points only, and this is a " shape

enum { SHAPE_POINT = 1, SHAPES = 8 };
static const char *const unsupported_shapes[SHAPES] = {
    [2] = UNSUPPORTED("LineString"),   [3] = UNSUPPORTED("Polygon"),
    [4] = UNSUPPORTED("MultiPoint"),   [5] = UNSUPPORTED("MultiLineString"),
    [6] = UNSUPPORTED("MultiPolygon"), [7] = UNSUPPORTED("GeometryCollection")};

static const uint32_t has_z_flag = 1u << 31, has_m_flag = 1u << 30, has_srid_flag = 1u << 29;

struct wkb {
    struct text rest;
    bool is_big_endian, is_cut_short;
};

struct geometry {
    uint32_t shape;
    bool has_z, has_m;
    double coordinates[4]; /* Of a point: x, y, and then those of z and m that it has. */
    size_t count;
};

static uint64_t read_bits(struct wkb *wkb, size_t size)
{
    wkb->is_cut_short |= wkb->rest.size < size;
    if (wkb->is_cut_short) return 0;
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (uint8_t)wkb->rest.data[wkb->is_big_endian ? i : size - 1 - i];
    wkb->rest = text_slice(wkb->rest, size, wkb->rest.size);
    return bits;
}

/* PostGIS puts the dimensions into the type's high bits, and ISO into its thousands. */
static struct geometry read_header(struct wkb *wkb)
{
    wkb->is_big_endian = read_bits(wkb, 1) == 0;
    uint32_t type = (uint32_t)read_bits(wkb, sizeof type), thousands = type / 1000;
    if (type & has_srid_flag) read_bits(wkb, sizeof(uint32_t));
    if (type & (has_z_flag | has_m_flag | has_srid_flag))
        return (struct geometry){
            .shape = type & 0xf, .has_z = type & has_z_flag, .has_m = type & has_m_flag};
    return (struct geometry){
        .shape = thousands <= 3 ? type % 1000 : 0, .has_z = thousands & 1, .has_m = thousands & 2};
}

static bool read_geometry(struct text bytes, struct geometry *geometry)
{
    struct wkb wkb = {.rest = bytes};
    *geometry = read_header(&wkb);
    if (geometry->shape == SHAPE_POINT) geometry->count = 2u + geometry->has_z + geometry->has_m;
    for (size_t i = 0; i < geometry->count; i++) {
        uint64_t bits = read_bits(&wkb, sizeof bits);
        memcpy(&geometry->coordinates[i], &bits, sizeof bits);
    }
    return !wkb.is_cut_short && geometry->shape >= SHAPE_POINT && geometry->shape < SHAPES;
}

/* As in the service, the bytes end at the first pair that is not hexadecimal. */
static struct text leading_hex(struct arena *arena, struct text hex)
{
    uint8_t *bytes = arena_alloc(arena, hex.size / 2 + 1);
    size_t size = 0;
    while (size < hex.size / 2 &&
           text_from_hex(text_slice(hex, 2 * size, 2 * size + 2), &bytes[size], 1))
        size++;
    return (struct text){(const char *)bytes, size};
}

/* PostGIS stores an empty point as NaNs, which the service prints even within JSON. */
static void write_coordinate(struct buffer *out, double number,
                             void (*write_finite)(struct buffer *, double))
{
    if (isfinite(number))
        write_finite(out, number);
    else
        buffer_string(out, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
}

static void write_text(struct buffer *out, const struct geometry *point)
{
    buffer_string(out, "POINT");
    if (point->count > 2)
        buffer_format(out, " %s%s ", point->has_z ? "Z" : "", point->has_m ? "M" : "");
    for (size_t i = 0; i < point->count; i++) {
        buffer_byte(out, i ? ' ' : '(');
        write_coordinate(out, point->coordinates[i], json_number);
    }
    buffer_byte(out, ')');
}

static void write_geojson(struct buffer *out, const struct geometry *point)
{
    buffer_string(out, "{\"type\":\"Point\",\"coordinates\":[");
    for (size_t i = 0; i < 2u + point->has_z; i++) {
        json_element(out);
        write_coordinate(out, point->coordinates[i], json_fraction);
    }
    buffer_string(out, "]}");
}

struct value run_geometry(const struct call *call)
{
    struct value value = call->arguments[0];
    struct arena *arena = call->scope->arena;
    if (value.type != VALUE_TEXT && value.type != VALUE_BLOB) return value_null();
    struct geometry geometry;
    if (!read_geometry(value.type == VALUE_TEXT ? leading_hex(arena, value.bytes) : value.bytes,
                       &geometry))
        return scalar_fail(call->scope, "the value is not a geometry in WKB");
    if (geometry.shape != SHAPE_POINT)
        return scalar_unsupported(call->scope, unsupported_shapes[geometry.shape]);

    int variant = call->function->variant;
    if (variant == GEOMETRY_X || variant == GEOMETRY_Y)
        return value_real(geometry.coordinates[variant == GEOMETRY_Y]);
    struct buffer out = {.arena = arena};
    (variant == GEOMETRY_AS_TEXT ? write_text : write_geojson)(&out, &geometry);
    return value_text(buffer_text(&out));
}
