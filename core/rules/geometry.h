/* The st_ functions. A geometry is WKB, or PostGIS's extension of it, as a blob or in hexadecimal.
 * Only points are read. */
#ifndef CORE_RULES_GEOMETRY_H
#define CORE_RULES_GEOMETRY_H

#include "core/rules/functions.h"

/* The variants of run_geometry(). */
enum { GEOMETRY_X, GEOMETRY_Y, GEOMETRY_AS_TEXT, GEOMETRY_AS_GEOJSON };

struct value run_geometry(const struct call *call);

#endif
